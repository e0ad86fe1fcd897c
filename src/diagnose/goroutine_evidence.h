/* What a dump has learnt of the goroutines of one process. */
#pragma once

#include "runtimes/go/goroutines.h"
#include "timeline/call_path.h"

/* In order of gravity. */
typedef enum {
    LOCK_STUCK,     /* it let none of its waiters go on while they were watched */
    LOCK_CONTENDED, /* it did, and still has a queue */
    LOCK_UNJUDGED,  /* it was seen only once, or has a single waiter in passing */
    LOCK_NONE,
} LockProgress;

/* Goroutines that are in the same place for the same reason, and were created in the same place. */
typedef struct {
    GoroutineState state;
    const char *reason; /* printable, like `lock` */
    const char *lock;   /* the global variable that holds the lock; else NULL */
    LockProgress progress;
    CallPath *path;     /* NULL for those that run */
    CallPath *creator;  /* the go statement alone; NULL for the main goroutine */
    GArray *ids;        /* of uint64_t, rising */
    GArray *threads;    /* of pid_t: those that they are on, in the process's PID namespace */
    int64_t longest_ns; /* the longest of their waits has lasted at least so long; or 0 */
} GoroutineGroup;

void goroutine_group_free(GoroutineGroup *group);
