#include "runtimes/python/waits.h"

#include "profile/own_code.h"
#include "runtimes/python/locks.h"

typedef struct {
    RuntimeWaitKind kind;
    const char *name;
} Meaning;

static const Meaning lock_meanings[] = {
    [LOCK_GIL] = {RUNTIME_WAIT_TURN, "GIL"},
    [LOCK_WORLD] = {RUNTIME_WAIT_PAUSE, "stop of all threads"},
    [LOCK_PLAIN] = {RUNTIME_WAIT_LOCK, "threading.Lock"},
    [LOCK_REENTRANT] = {RUNTIME_WAIT_LOCK, "threading.RLock"},
    [LOCK_OF_FILE] = {RUNTIME_WAIT_LOCK, "buffered file's lock"},
    [LOCK_OF_QUEUE] = {RUNTIME_WAIT_CONDITION, "queue.SimpleQueue"},
};

/* The standard library builds these on a Lock that nobody holds. A wait passes through several of
 * them, in this order, and the outermost says what it is for. */
static const struct {
    const char *file, *function;
    Meaning meaning;
} waiting_functions[] = {
    {"/threading.py", "Condition.wait", {RUNTIME_WAIT_CONDITION, "threading.Condition"}},
    {"/threading.py", "Condition.wait_for", {RUNTIME_WAIT_CONDITION, "threading.Condition"}},
    {"/threading.py", "Event.wait", {RUNTIME_WAIT_CONDITION, "threading.Event"}},
    {"/threading.py", "Semaphore.acquire", {RUNTIME_WAIT_LOCK, "threading.Semaphore"}},
    {"/threading.py", "Barrier._wait", {RUNTIME_WAIT_RESULT, "threading.Barrier"}},
    {"/threading.py", "Thread._wait_for_tstate_lock", {RUNTIME_WAIT_JOIN, ""}},
    {"/threading.py", "Thread.join", {RUNTIME_WAIT_JOIN, ""}},
    {"/threading.py", "_shutdown", {RUNTIME_WAIT_JOIN, "non-daemon thread"}},
    {"/queue.py", "Queue.get", {RUNTIME_WAIT_CONDITION, "queue.Queue"}},
    {"/queue.py", "Queue.put", {RUNTIME_WAIT_RESULT, "full queue.Queue"}},
    {"/queue.py", "Queue.join", {RUNTIME_WAIT_RESULT, "queue.Queue's tasks"}},
    {"/futures/thread.py", "_worker", {RUNTIME_WAIT_WORK, ""}},
    {"/futures/_base.py", "Future.result", {RUNTIME_WAIT_RESULT, "Future"}},
    {"/futures/_base.py", "Future.exception", {RUNTIME_WAIT_RESULT, "Future"}},
    {"/futures/_base.py", "wait", {RUNTIME_WAIT_RESULT, "Future"}},
    {"/futures/_base.py", "as_completed", {RUNTIME_WAIT_RESULT, "Future"}},
    {"/multiprocessing/pool.py", "worker", {RUNTIME_WAIT_WORK, ""}},
    {"/multiprocessing/pool.py", "ApplyResult.wait", {RUNTIME_WAIT_RESULT, "Pool's result"}},
};

/* Before 3.11 a name has no class. */
static bool is_in(const PythonFrame *frame, const char *file, const char *function)
{
    const char *dot = strchr(function, '.'), *name = frame->source.name;
    return (!strcmp(name, function) || (dot && !strcmp(name, dot + 1))) &&
           g_str_has_suffix(frame->source.file, file);
}

static Meaning meaning_of(const PythonStack *stack)
{
    LockKind lock = lock_kind(stack->header.lock);
    Meaning meaning = lock ? lock_meanings[lock] : (Meaning){.name = ""};
    if (!stack->header.futex || lock_has_holder(stack->header.lock) || lock == LOCK_WORLD)
        return meaning;
    for (size_t i = 0, depth = 0; i < G_N_ELEMENTS(waiting_functions) && depth < stack->frames->len;
         i++) {
        if (is_in(python_stack_frame(stack, depth), waiting_functions[i].file,
                  waiting_functions[i].function)) {
            meaning = waiting_functions[i].meaning;
            depth++;
        }
    }
    return meaning;
}

static bool is_of_loop(const PythonFrame *frame)
{
    const char *file = frame->source.file;
    return strstr(file, "/asyncio/") || strstr(file, "/uvloop/") || strstr(file, "/trio/");
}

static bool is_own(const PythonFrame *frame)
{
    return frame_is_own("", frame->source.name, frame->source.file);
}

/* What an event loop is running: the program's own innermost coroutine, else a library's, else a
 * callback. NULL if there is no loop, or it is between two tasks. */
static const PythonFrame *find_task(const PythonStack *stack)
{
    const PythonFrame *task = NULL;
    bool has_loop = false;
    for (size_t i = 0; i < stack->frames->len; i++) {
        const PythonFrame *frame = python_stack_frame(stack, i);
        if (is_in(frame, "/asyncio/base_events.py", "BaseEventLoop._run_once"))
            return task;
        if (frame->is_coroutine && (!task || (!is_own(task) && is_own(frame))))
            task = frame;
        if (!task && i && is_in(frame, "/asyncio/events.py", "Handle._run"))
            task = python_stack_frame(stack, i - 1);
        has_loop |= task && is_of_loop(frame);
    }
    return has_loop ? task : NULL;
}

RuntimeWait python_wait_of(const PythonStack *stack)
{
    const CopyHeader *header = &stack->header;
    Meaning meaning = meaning_of(stack);
    RuntimeWait wait = {
        .kind = meaning.kind,
        .noun = lock_kind(header->lock) == LOCK_GIL ? "the GIL"
                : *meaning.name                     ? "a"
                                                    : NULL,
        .address = header->condition && !lock_has_holder(header->lock) ? header->condition
                                                                       : lock_address(header->lock),
        .holder = meaning.kind == RUNTIME_WAIT_JOIN ? header->joined : 0,
    };
    g_strlcpy(wait.name, meaning.name, sizeof wait.name);
    const PythonFrame *task = find_task(stack);
    if (task)
        g_strlcpy(wait.coroutine, task->source.name, sizeof wait.coroutine);
    wait.blocks_loop = task && wait.kind != RUNTIME_WAIT_TURN && wait.kind != RUNTIME_WAIT_PAUSE;
    return wait;
}
