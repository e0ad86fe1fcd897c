/* Which of the interpreter's locks a thread is blocked on, and who holds it. */
#pragma once

#include "runtimes/python/heap.h"

typedef enum {
    LOCK_NONE,
    LOCK_GIL,
    LOCK_WORLD, /* a free-threaded interpreter has stopped every thread */
    LOCK_PLAIN,
    LOCK_REENTRANT,
    LOCK_OF_FILE,
    LOCK_OF_QUEUE,
} LockKind;

/* A lock is its address, with its LockKind in the low bits; or 0. */
enum {
    LOCK_KIND_MASK = 7
};

static inline LockKind lock_kind(uint64_t lock)
{
    return lock & LOCK_KIND_MASK;
}

static inline uint64_t lock_address(uint64_t lock)
{
    return lock & ~(uint64_t)LOCK_KIND_MASK;
}

static inline bool lock_has_holder(uint64_t lock)
{
    LockKind kind = lock_kind(lock);
    return kind == LOCK_GIL || kind == LOCK_REENTRANT || kind == LOCK_OF_FILE;
}

/* The futex that the thread waits on, or 0. */
uint64_t lock_futex(const Snapshot *snapshot);
/* The lock that the futex stands for. `state` is 0 for a thread that has no frames. */
uint64_t lock_find(Heap *heap, uint64_t state, uint64_t futex);

typedef bool WordReader(void *context, uint64_t address, uint64_t *word);

/* The id in the target's PID namespace; 0 if there is none or none is kept; -1 if it has exited. */
pid_t lock_holder(const PythonLayout *layout, uint64_t lock, WordReader *read, void *context);
