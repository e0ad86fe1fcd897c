#include "runtimes/hotspot/hotspot.h"

#include "base/clock.h"
#include "runtimes/hotspot/java_walk.h"
#include "runtimes/hotspot/objects.h"
#include "runtimes/hotspot/page_cache.h"
#include "runtimes/hotspot/stack_signs.h"
#include "runtimes/hotspot/tables.h"
#include "runtimes/hotspot/thread_table.h"
#include "runtimes/hotspot/waits.h"

#define NATIVE_ONLY "A JVM has only its native frames: %s."

/* Copying every stack anew is costly, but is needed most at the start, when all code is new. */
static const int64_t FIRST_BETWEEN_COPIES_NS = 50 * NS_PER_MS, MOST_BETWEEN_COPIES_NS = NS_PER_S;
/* A dump asks about each thread in turn, and they can share what has been read this recently. */
static const int64_t RECENT_NS = 50 * NS_PER_MS;

enum {
    MOST_ATTEMPTS = 10
};

typedef struct {
    Runtime runtime;
    const RuntimeHost *host;
    PageCache *pages;
    Layout layout;
    Vm vm;
    Libjvm *libjvm;
    SignReader *signs;
    ThreadTable *threads;

    /* Until the JVM has started. */
    uint64_t thread_count; /* its address */
    int attempts;
    int64_t next_attempt_ns;

    JavaWalker *walker; /* NULL until then, and for good if it cannot be read */
    Freeing freeing;
    int64_t copied_anew_ns, between_copies_ns;
    bool wants_copies;
    bool has_walked; /* the sample in hand */
} Jvm;

static bool read_memory(void *source, uint64_t address, void *buffer, size_t size)
{
    const Jvm *jvm = source;
    return libjvm_read_constant(jvm->libjvm, address, buffer, size) ||
           page_cache_read(jvm->pages, address, buffer, size);
}

static void free_jvm(Runtime *runtime)
{
    Jvm *jvm = (Jvm *)runtime;
    g_clear_pointer(&jvm->walker, java_walker_free);
    thread_table_free(jvm->threads);
    sign_reader_free(jvm->signs);
    libjvm_free(jvm->libjvm);
    page_cache_free(jvm->pages);
    g_free(jvm);
}

/* Returns NULL, or what is in the way. */
static char *start_reading(Jvm *jvm, const Tables *tables)
{
    Layout *layout = &jvm->layout;
    const char *missing = layout_from_tables(layout, tables, &jvm->vm);
    if (layout->jdk < OLDEST_JDK || layout->jdk > NEWEST_JDK)
        return g_strdup_printf("it is JDK %d, and wcprof reads %d to %d", layout->jdk, OLDEST_JDK,
                               NEWEST_JDK);
    if (missing)
        return g_strdup_printf("its tables lack %.*s", (int)strcspn(missing, "|"), missing);
    libjvm_complete(jvm->libjvm, layout);
    objects_find_fields(&jvm->vm, layout);
    jvm->freeing = freeing_start(&jvm->vm, jvm->host->memory);
    if (!(jvm->walker = java_walker_new(&jvm->vm, &jvm->freeing)))
        return g_strdup("its generated code could not be read");
    jvm->copied_anew_ns = clock_now_ns();
    RuntimeCopier copier = wait_copier(layout);
    copy_plan_set_copier(jvm->host->plan, &copier);
    return NULL;
}

/* With its second thread, a JVM has made its interpreter and settled its flags. */
static bool has_started(const Jvm *jvm)
{
    return vm_number(&jvm->vm, jvm->thread_count, sizeof(int32_t)) > 1;
}

static bool has_exited(const Jvm *jvm)
{
    HostSymbol tables;
    return !host_find_symbol(jvm->host, HOTSPOT_STRUCTURES, &tables) ||
           !remote_memory_read(jvm->host->memory, tables.address, &(uint64_t){0}, sizeof(uint64_t));
}

static void try_to_start(Jvm *jvm, int64_t now_ns)
{
    if (jvm->attempts == MOST_ATTEMPTS || now_ns < jvm->next_attempt_ns ||
        (jvm->thread_count && !has_started(jvm)))
        return;
    g_autoptr(Tables) tables = tables_read(jvm->host, &jvm->vm);
    jvm->thread_count = tables_address(tables, "Threads::_number_of_threads");
    jvm->next_attempt_ns = clock_now_ns() + (NS_PER_MS << jvm->attempts++);
    g_autofree char *obstacle = NULL;
    if (has_started(jvm)) {
        jvm->attempts = MOST_ATTEMPTS;
        obstacle = start_reading(jvm, tables);
    } else if (!jvm->thread_count && jvm->attempts == 2) {
        obstacle = g_strdup("its tables could not be read");
    }
    if (obstacle && !has_exited(jvm))
        host_note(jvm->host, NATIVE_ONLY, obstacle);
}

static Runtime *open_jvm(const RuntimeHost *host)
{
    HostSymbol tables;
    if (!host_find_symbol(host, HOTSPOT_STRUCTURES, &tables))
        return NULL;
    Jvm *jvm = g_new0(Jvm, 1);
    jvm->host = host;
    jvm->pages = page_cache_new(host->memory);
    jvm->vm = (Vm){&jvm->layout, read_memory, jvm};
    jvm->libjvm = libjvm_new(tables.code);
    jvm->signs = sign_reader_new(jvm->libjvm);
    jvm->threads = thread_table_new(host, &jvm->vm);
    try_to_start(jvm, clock_now_ns());
    return &jvm->runtime;
}

/* A walk ends at code that may be newer than its sample. A thread that stays blocked would keep
 * that stack, but another copy is late enough. */
static void copy_anew_if_needed(Jvm *jvm, const Snapshot *snapshot, const Walk *walk)
{
    jvm->wants_copies |= snapshot->in_syscall && walk->end != WALK_WHOLE &&
                         snapshot->taken_ns > jvm->copied_anew_ns &&
                         snapshot->taken_ns < freeing_of_code_ns(&jvm->freeing);
    if (!jvm->wants_copies || clock_now_ns() < jvm->copied_anew_ns + jvm->between_copies_ns)
        return;
    jvm->between_copies_ns =
        CLAMP(2 * jvm->between_copies_ns, FIRST_BETWEEN_COPIES_NS, MOST_BETWEEN_COPIES_NS);
    jvm->wants_copies = false;
    jvm->copied_anew_ns = clock_now_ns();
    jvm->host->plan->version++;
}

static void unwind(Runtime *runtime, const RuntimeSample *sample, Unwinder *unwinder, Walk *walk)
{
    Jvm *jvm = (Jvm *)runtime;
    const Snapshot *snapshot = sample->snapshot;
    page_cache_advance(jvm->pages, snapshot->taken_ns);
    if (!jvm->walker)
        try_to_start(jvm, clock_now_ns());
    jvm->has_walked = jvm->walker != NULL;
    if (!jvm->walker) {
        unwind_snapshot(unwinder, jvm->host->space, snapshot, walk);
        return;
    }
    freeing_catch_up(&jvm->freeing, snapshot->taken_ns);
    java_walk(jvm->walker, unwinder, jvm->host->space, snapshot, walk);
    copy_anew_if_needed(jvm, snapshot, walk);
}

static bool name_frames(Runtime *runtime, const RuntimeSample *sample, const Walk *walk,
                        MixedStack *stack)
{
    Jvm *jvm = (Jvm *)runtime;
    if (!jvm->has_walked)
        return false;
    jvm->has_walked = false;
    java_walk_name(jvm->walker, walk, stack);
    const Snapshot *snapshot = sample->snapshot;
    KnownThread *known = thread_table_get(jvm->threads, sample->tid);
    known->sampled_ns = snapshot->taken_ns;
    BlockedThread *blocked = &known->blocked;
    blocked->signs = snapshot->in_syscall ? stack_signs(jvm->signs, jvm->host->space, stack) : 0;
    wait_copy_of(snapshot, &blocked->copy);
    g_clear_pointer(&blocked->words, g_array_unref);
    if (blocked->signs & SIGN_CLASS_INIT)
        blocked->words = java_walk_native_words(jvm->walker, walk);
    thread_table_note_stack(jvm->threads, known, &snapshot->parts[0]);
    return true;
}

static const char *name_thread(Runtime *runtime, pid_t tid, const char *kernel_name)
{
    Jvm *jvm = (Jvm *)runtime;
    return jvm->walker ? thread_table_name(jvm->threads, tid, kernel_name) : NULL;
}

static RuntimeWait explain_wait(Runtime *runtime, pid_t tid, const Syscall *call, bool in_depth)
{
    Jvm *jvm = (Jvm *)runtime;
    BlockedThread blocked = thread_table_get(jvm->threads, tid)->blocked;
    uint64_t thread = 0;
    if (in_depth && blocked.signs) {
        page_cache_advance(jvm->pages, clock_now_ns() - RECENT_NS);
        thread = thread_table_locate(jvm->threads, tid);
        blocked.copy = wait_copy_read(&jvm->vm, thread);
    }
    return java_wait(&jvm->vm, jvm->libjvm, &blocked, call, thread);
}

static void forget_thread(Runtime *runtime, pid_t tid)
{
    thread_table_remove(((Jvm *)runtime)->threads, tid);
}

const RuntimeKind hotspot_runtime = {
    .open = open_jvm,
    .free = free_jvm,
    .unwind = unwind,
    .name_frames = name_frames,
    .thread_name = name_thread,
    .explain_wait = explain_wait,
    .forget_thread = forget_thread,
};
