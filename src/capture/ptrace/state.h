/* What the ptrace method keeps with each thread, each process and the sampler. The first two start
 * as zeros. Only this folder reads them. */
#pragma once

#include "unwind/unwind.h"

typedef enum {
    HOLD_NONE,
    HOLD_INTERRUPTED,    /* asked to stop */
    HOLD_BEFORE_RESTART, /* let go, to stop again as it enters a call that we restarted */
    HOLD_IN_RESTART,     /* to stop once more as it leaves that call */
} Hold;

typedef struct {
    Hold hold;
    int64_t interrupted_ns;
    bool slow_to_stop;
    uint64_t last_sp;       /* at its last stop */
    int64_t write_number;   /* of the write in which it was last found blocked, from 1; else 0 */
    int64_t forks_until_ns; /* it counts as a thread with children until then */
} ThreadStops;

typedef struct {
    bool has_fragile_waiter; /* a thread was seen in a wait that a stray SIGCHLD would fail */
    bool drops_short_writes;
    unsigned judged_code_version; /* the one for which that holds */
} ProcessStops;

typedef struct {
    GHashTable *held;   /* threads that we trace, by id */
    ModuleStore *store; /* these three are only for --stop=all */
    Unwinder *unwinder;
    Walk *walk;
    int64_t last_poll_ns;
    int64_t calls_cut;
    _Atomic int launched_status; /* -1 unless the launched program died in our hands */
} Stops;
