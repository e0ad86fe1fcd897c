#include "runtimes/go/go.h"

#include "runtimes/go/process.h"
#include "symbols/go_version.h"

enum {
    IDLE_DEPTH = 6
};

static Runtime *go_open(const RuntimeHost *host)
{
    const Maps *maps = address_space_maps(host->space);
    for (const Mapping *each = maps->mappings; each < maps->mappings + maps->count; each++) {
        const CodeRange *code =
            each->executable ? address_space_find_code(host->space, each->start) : NULL;
        int minor = code && code->module ? go_minor_version(module_file(code->module)) : 0;
        if (!minor)
            continue;
        GoProcess *go = g_new(GoProcess, 1);
        *go = (GoProcess){.host = host,
                          .code = *code,
                          .table = go_table_open(code->module),
                          .layout = go_layout(minor),
                          .idle_threads = g_hash_table_new(NULL, NULL)};
        /* The table points into the file, even if the process unmaps it. */
        go->image = image_ref(address_space_image(host->space));
        module_note_mapped(module_ref(code->module), go->image);
        if (!go->layout)
            host_note(host, "Goroutines cannot be listed: wcprof knows Go " GO_VERSIONS
                            ", and this is another version.");
        return &go->base;
    }
    return NULL;
}

GoProcess *go_process_of(Runtime *runtime)
{
    return runtime && runtime->kind == &go_runtime ? (GoProcess *)runtime : NULL;
}

static void go_free(Runtime *runtime)
{
    g_autofree GoProcess *go = (GoProcess *)runtime;
    go_process_forget_goroutines(go);
    g_hash_table_unref(go->idle_threads);
    module_note_unmapped(go->code.module, go->image);
    module_unref(go->code.module);
    image_unref(go->image);
}

const char *go_function_at(const GoProcess *go, uint64_t address)
{
    GoFrame frame;
    if (!go_table_find(&go->table, address - go->code.bias, &frame))
        return "";
    return reader_string(&frame.name) ?: "";
}

/* A thread with no goroutine to run sleeps below one of these. */
static bool is_idle(const GoProcess *go, const Walk *walk)
{
    static const char *const leaves[] = {"runtime.futex",
                                         "runtime.usleep",
                                         "runtime.epollwait",
                                         "runtime/internal/syscall.Syscall6",
                                         "internal/runtime/syscall.Syscall6",
                                         "internal/runtime/syscall/linux.Syscall6",
                                         NULL};
    static const char *const sleepers[] = {
        "runtime.stopm", "runtime.stoplockedm",    "runtime.sysmon",      "runtime.netpoll",
        "runtime.mPark", "runtime.templateThread", "runtime.notetsleepg", NULL};
    if (!walk->depth || !g_strv_contains(leaves, go_function_at(go, walk->addresses[0])))
        return false;
    for (size_t i = 1; i < MIN(walk->depth, IDLE_DEPTH); i++) {
        const char *function = go_function_at(go, walk->addresses[i]);
        if (g_str_equal(function, "runtime.lock2")) /* it waits for a lock of the runtime's */
            return false;
        if (g_strv_contains(sleepers, function))
            return true;
    }
    return false;
}

static void forget_thread(Runtime *runtime, pid_t tid)
{
    g_hash_table_remove(((GoProcess *)runtime)->idle_threads, GINT_TO_POINTER(tid));
}

static bool note_walk(Runtime *runtime, const RuntimeSample *sample, const Walk *walk,
                      G_GNUC_UNUSED MixedStack *stack)
{
    GoProcess *go = (GoProcess *)runtime;
    if (is_idle(go, walk))
        g_hash_table_add(go->idle_threads, GINT_TO_POINTER(sample->tid));
    else
        forget_thread(runtime, sample->tid);
    return false;
}

static RuntimeWait explain_wait(Runtime *runtime, pid_t tid, G_GNUC_UNUSED const Syscall *call,
                                G_GNUC_UNUSED bool in_depth)
{
    if (!g_hash_table_contains(((GoProcess *)runtime)->idle_threads, GINT_TO_POINTER(tid)))
        return (RuntimeWait){0};
    return (RuntimeWait){RUNTIME_WAIT_WORK, .name = "a goroutine to run", .is_service = true};
}

const RuntimeKind go_runtime = {
    .open = go_open,
    .free = go_free,
    .name_frames = note_walk,
    .explain_wait = explain_wait,
    .forget_thread = forget_thread,
};
