/* From a thread of the kernel's to its state in the interpreter, and its name. */
#pragma once

#include "runtimes/python/heap.h"

/* What is kept in a thread's RuntimeHint. Each is 0 until it is found. */
typedef struct {
    uint64_t state; /* its PyThreadState */
    uint64_t ident; /* its pthread_t, which is threading.get_ident() */
    uint32_t inner_tid, names_read;
    uint64_t thread_object, active_threads; /* its threading.Thread, and threading._active */
    uint64_t name_slot;                     /* where that object keeps its name */
    uint64_t searched_modules;              /* the dict_key_mark of sys.modules then */
    uint64_t awaited_lock;                  /* at the last copy: see locks.h */
} ThreadHint;

/* The fields that every version's PyThreadState begins with. */
enum {
    STATE_PREVIOUS = 0,
    STATE_NEXT = 8,
    STATE_INTERPRETER = 16,
};

/* Sets the hint's `state`. Returns false if the thread has none with frames. `last_found`, kept
 * for a whole process, spares a search of every state for each of many threads. */
bool thread_find_state(Heap *heap, ThreadHint *hint, uint64_t *last_found);
/* "" if it has none. */
void thread_read_name(Heap *heap, ThreadHint *hint, char *name, size_t size);
