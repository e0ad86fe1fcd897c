/* Reads, at each tick, who holds the locks that threads wait for. */
#pragma once

#include "base/budget.h"
#include "capture/event.h"

typedef struct WatchedProcess WatchedProcess;
typedef struct WatchedThread WatchedThread;

/* Kept with each thread and each process. Both start as zeros. */
typedef struct {
    uint64_t lock; /* that its last stack waited for, or 0 */
    bool is_runtime_lock;
    pid_t inner_tid; /* in its own PID namespace, once that is needed */
} ThreadLocks;

typedef struct {
    GHashTable *waiters; /* the ids of the threads that may still wait; or NULL */
    bool has_new_waiter;
    Budget reads;
} ProcessLocks;

/* For each stack of a thread that is about to be sent. Returns the lock that it waits for, or 0. */
uint64_t lock_watch_note_stack(WatchedThread *thread, const StackEvent *stack);
/* Whether a lock that is waited for can change hands. */
bool lock_watch_needs_ticks(const WatchedProcess *process);
/* Sends the holders, once the process's threads have been sampled. */
void lock_watch_tick(WatchedProcess *process);
void lock_watch_clear(ProcessLocks *locks);
