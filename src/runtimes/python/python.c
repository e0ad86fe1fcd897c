#include "runtimes/python/python.h"

#include "runtimes/python/interleave.h"
#include "runtimes/python/locks.h"
#include "runtimes/python/waits.h"

enum {
    /* A thread that is stopped in the middle of a call or a return may show no sense once. */
    MOST_BROKEN_IN_A_ROW = 3,
};

/* As of its last sample. */
typedef struct {
    char name[sizeof((CopyHeader *)NULL)->thread_name];
    uint64_t futex, lock;
    RuntimeWait wait;
    int broken_in_a_row;
} PythonThread;

typedef struct {
    Runtime runtime;
    const RuntimeHost *host;
    PythonLayout layout;
    InterpreterCode code;
    PythonStack stack;
    GHashTable *threads; /* by id */
} Python;

static void note_unknown(const RuntimeHost *host, const char *version)
{
    host_note(host,
              "Python %s shows only native frames, since wcprof knows the insides of CPython 3.8 "
              "to 3.15.",
              version);
}

static Runtime *python_open(const RuntimeHost *host)
{
    HostSymbol evaluator, libc;
    if (!host_find_symbol(host, "PyEval_EvalFrameEx", &evaluator))
        return NULL;
    if (!host_find_symbol(host, "_PyEval_EvalFrameDefault", &evaluator)) {
        note_unknown(host, "3.5 or older");
        return NULL;
    }
    /* A program that is just starting has yet to load it. */
    if (!host_find_symbol(host, "pthread_self", &libc))
        return NULL;
    PythonLayout layout;
    g_autofree char *version = NULL;
    if (!python_layout_find(&layout, host, &evaluator, &version)) {
        note_unknown(host, version);
        return NULL;
    }
    Python *python = g_new(Python, 1);
    *python = (Python){
        .host = host,
        .layout = layout,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    python->code = interpreter_code_find(host, &python->layout);
    python_stack_init(&python->stack);
    RuntimeCopier copier = python_copier(&python->layout);
    copy_plan_set_copier(host->plan, &copier);
    return &python->runtime;
}

static void python_free(Runtime *runtime)
{
    Python *python = (Python *)runtime;
    interpreter_code_clear(&python->code);
    python_stack_clear(&python->stack);
    g_hash_table_unref(python->threads);
    g_free(python);
}

static PythonThread *get_thread(Runtime *runtime, pid_t tid)
{
    GHashTable *threads = ((Python *)runtime)->threads;
    PythonThread *thread = g_hash_table_lookup(threads, GINT_TO_POINTER(tid));
    if (!thread)
        g_hash_table_insert(threads, GINT_TO_POINTER(tid), thread = g_new0(PythonThread, 1));
    return thread;
}

static void remember_sample(Python *python, PythonThread *thread, pid_t tid)
{
    const CopyHeader *header = &python->stack.header;
    thread->futex = header->futex;
    thread->lock = header->lock;
    thread->wait = python_wait_of(&python->stack);
    /* Until the threading module is imported, the main thread has no object to bear its name. */
    if (*header->thread_name)
        g_strlcpy(thread->name, header->thread_name, sizeof thread->name);
    else if (!*thread->name && header->depth && tid == python->host->pid)
        g_strlcpy(thread->name, "MainThread", sizeof thread->name);
}

static bool calls_from_evaluator(const Python *python, const Walk *walk)
{
    for (size_t i = 1; i < walk->depth; i++)
        if (interpreter_is_evaluator(&python->code, walk->addresses[i]))
            return true;
    return false;
}

static bool python_name_frames(Runtime *runtime, const RuntimeSample *sample, const Walk *walk,
                               MixedStack *stack)
{
    Python *python = (Python *)runtime;
    const Snapshot *snapshot = sample->snapshot;
    /* A perf event's sample, which may come after a later one, or one from before the plan. */
    if (!snapshot->runtime.size)
        return false;
    PythonThread *thread = get_thread(runtime, sample->tid);
    python_stack_read(&python->stack, python->layout.minor, &snapshot->runtime);
    remember_sample(python, thread, sample->tid);
    bool is_named = python_interleave(&python->code, &python->stack, walk, stack);
    bool is_broken = !is_named && calls_from_evaluator(python, walk);
    thread->broken_in_a_row = is_broken ? thread->broken_in_a_row + 1 : 0;
    if (thread->broken_in_a_row > (snapshot->in_syscall ? 0 : MOST_BROKEN_IN_A_ROW))
        host_note(python->host,
                  "Some stacks show only native frames, since the memory of their Python "
                  "interpreter makes no sense. It may be corrupt, or an unusual build.");
    return is_named;
}

static const char *python_thread_name(Runtime *runtime, pid_t tid,
                                      G_GNUC_UNUSED const char *kernel_name)
{
    const PythonThread *thread = get_thread(runtime, tid);
    return *thread->name ? thread->name : NULL;
}

static bool read_word(void *memory, uint64_t address, uint64_t *word)
{
    return remote_memory_read(memory, address, word, sizeof *word);
}

static RuntimeWait python_explain_wait(Runtime *runtime, pid_t tid, const Syscall *call,
                                       bool in_depth)
{
    const Python *python = (Python *)runtime;
    const PythonThread *thread = get_thread(runtime, tid);
    RuntimeWait wait = thread->wait;
    if (!wait.kind)
        return wait;
    if (call->number == NO_SYSCALL || call->args[0] != thread->futex)
        return (RuntimeWait){0};
    wait.timed = call->args[3] && wait.kind != RUNTIME_WAIT_TURN;
    if (in_depth && lock_has_holder(thread->lock)) {
        pid_t holder = lock_holder(&python->layout, thread->lock, read_word, python->host->memory);
        /* It may have taken the lock since its sample. */
        wait.holder = holder == host_inner_tid(python->host, tid) ? 0 : MAX(holder, 0);
        wait.holder_has_exited = holder < 0;
    }
    return wait;
}

static void python_forget_thread(Runtime *runtime, pid_t tid)
{
    g_hash_table_remove(((Python *)runtime)->threads, GINT_TO_POINTER(tid));
}

const RuntimeKind python_runtime = {
    .open = python_open,
    .free = python_free,
    .name_frames = python_name_frames,
    .thread_name = python_thread_name,
    .explain_wait = python_explain_wait,
    .forget_thread = python_forget_thread,
};
