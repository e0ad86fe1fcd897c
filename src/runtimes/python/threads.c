#include "runtimes/python/threads.h"

#include "base/fd.h"
#include "procfs/proc.h"
#include "runtimes/python/objects.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    MOST_STATES = 100000,
    NEIGHBOURS = 16,
    /* From 3.12: of a thread's states, one in each interpreter, this is the one in use. */
    STATUS_IS_CURRENT = 1 << 3,
    MODULE_DICT = 0,
    USES_OF_NAME_SLOT = 16,
};

static uint32_t read_inner_tid(pid_t tid)
{
    char status[8192];
    g_auto(Fd) fd = proc_open(tid, tid, "status", O_RDONLY);
    ssize_t size = read(fd, status, sizeof status - 1);
    status[MAX(size, 0)] = '\0';
    uint32_t id = 0;
    for (char *at = (char *)proc_field(status, "NSpid"); at && g_ascii_isdigit(*at);
         at += *at == '\t')
        id = strtoul(at, &at, 10);
    return id;
}

/* Not by the state's native_thread_id, which is new in 3.11 and can be stale after a fork. */
static bool is_this_thread(Heap *heap, ThreadHint *hint, uint64_t ident)
{
    const CopySource *source = heap->source;
    if (ident == source->thread_pointer || ident == hint->ident)
        return ident;
    if (!hint->inner_tid)
        hint->inner_tid =
            heap->layout->in_pid_namespace ? read_inner_tid(source->tid) : (uint32_t)source->tid;
    return hint->inner_tid &&
           hint->inner_tid == (uint32_t)heap_int(heap, ident + heap->layout->pthread_tid);
}

static bool has_frames(Heap *heap, uint64_t state)
{
    const PythonOffsets *at = &heap->layout->at;
    if (at->thread_status && !(heap_int(heap, state + at->thread_status) & STATUS_IS_CURRENT))
        return false;
    uint64_t frame = heap_word(heap, state + at->thread_frame);
    /* Outside the evaluator, the C frame is the state's own. */
    return at->cframe_previous ? heap_word(heap, frame + at->cframe_previous) : frame;
}

static bool try_state(Heap *heap, ThreadHint *hint, uint64_t state)
{
    uint64_t ident = heap_word(heap, state + heap->layout->at.thread_id);
    if (!has_frames(heap, state) || !is_this_thread(heap, hint, ident))
        return false;
    if (state != hint->state)
        *hint = (ThreadHint){.state = state, .ident = ident, .inner_tid = hint->inner_tid};
    return true;
}

/* The list has the newest first, and threads are sampled oldest first. */
static bool search_neighbours(Heap *heap, ThreadHint *hint, uint64_t state)
{
    for (int i = 0; state && i < NEIGHBOURS; i++) {
        state = heap_word(heap, state + STATE_PREVIOUS);
        if (try_state(heap, hint, state))
            return true;
    }
    return false;
}

static bool search_all(Heap *heap, ThreadHint *hint)
{
    const PythonOffsets *at = &heap->layout->at;
    int left = MOST_STATES;
    for (uint64_t interpreter = heap_word(heap, heap->layout->runtime + at->runtime_interpreters);
         interpreter && left-- > 0;
         interpreter = heap_word(heap, interpreter + at->interpreter_next)) {
        for (uint64_t state = heap_word(heap, interpreter + at->interpreter_threads);
             state && left-- > 0; state = heap_word(heap, state + STATE_NEXT))
            if (try_state(heap, hint, state))
                return true;
    }
    return false;
}

/* Before 3.12, nothing tells that a thread has gone on into a newer interpreter. */
static bool may_have_newer_state(Heap *heap, uint64_t state)
{
    const PythonLayout *layout = heap->layout;
    return !layout->at.thread_status &&
           heap_word(heap, layout->runtime + layout->at.runtime_interpreters) !=
               heap_word(heap, state + STATE_INTERPRETER);
}

bool thread_find_state(Heap *heap, ThreadHint *hint, uint64_t *last_found)
{
    bool is_found =
        try_state(heap, hint, hint->state) || search_neighbours(heap, hint, *last_found);
    if ((!is_found || may_have_newer_state(heap, hint->state)) && !search_all(heap, hint))
        return false;
    *last_found = hint->state;
    return true;
}

static void find_active_threads(Heap *heap, ThreadHint *hint)
{
    uint64_t interpreter = heap_word(heap, hint->state + STATE_INTERPRETER);
    uint64_t modules = heap_word(heap, interpreter + heap->layout->at.interpreter_modules);
    uint64_t mark = dict_key_mark(heap, modules);
    if (mark == hint->searched_modules)
        return;
    uint64_t threading = dict_find_name(heap, modules, "threading");
    uint64_t globals = heap_word(heap, python_field(heap->layout, threading, MODULE_DICT));
    hint->active_threads = dict_find_name(heap, globals, "_active");
    if (!threading)
        hint->searched_modules = mark;
}

static uint64_t find_thread_object(Heap *heap, ThreadHint *hint)
{
    if (!hint->thread_object && !hint->active_threads)
        find_active_threads(heap, hint);
    if (!hint->thread_object)
        hint->thread_object = dict_find_number(heap, hint->active_threads, hint->ident);
    return hint->thread_object;
}

/* The name's slot moves if the object's attributes are reallocated. That is rare, so for a running
 * thread, which the search holds up, it is sought only now and then. For a blocked one it always
 * is, since that may be the thread's last copy for a long time. */
void thread_read_name(Heap *heap, ThreadHint *hint, char *name, size_t size)
{
    if (!hint->name_slot || ++hint->names_read % USES_OF_NAME_SLOT == 0 ||
        heap->source->snapshot->in_syscall)
        hint->name_slot = object_find_slot(heap, find_thread_object(heap, hint), "_name");
    if (string_read(heap, heap_word(heap, hint->name_slot), name, size))
        return;
    hint->thread_object = hint->name_slot = 0;
    *name = '\0';
}
