/* What the ptrace method keeps with each thread, each process and the sampler. The first two start
 * as zeros. Only this folder reads them. */
#pragma once

#include "base/budget.h"
#include "procfs/proc.h"

typedef struct Tracer Tracer;

typedef enum {
    HOLD_NONE,
    HOLD_ASKED,     /* the tracer has been asked for its stack */
    HOLD_FOLLOWED,  /* the tracer stays with it to the end of a restarted call */
    HOLD_FINISHING, /* the same, for the rest of a transfer */
} Hold;

typedef struct {
    Hold hold;
    /* When it was asked for. */
    int64_t displaced_ns; /* the earliest that the sampler can have taken its CPU */
    SchedStat sched;
    bool was_running, shared_cpu, had_faulted;
    uint64_t faults;

    /* At its last stop. */
    bool slow_to_stop;
    uint64_t last_sp;

    bool has_filter;         /* of seccomp, which never goes away */
    int64_t write_number;    /* of the write in which it was last found blocked, from 1; else 0 */
    int64_t forks_until_ns;  /* it counts as a thread with children until then */
    int64_t spared_until_ns; /* it makes calls that cannot be repaired */
    int64_t last_spared_ns;
    Budget finishing; /* of the transfers that its stops have cut */
} ThreadStops;

typedef struct {
    bool has_fragile_waiter; /* a thread was seen in a wait that a stray SIGCHLD would fail */
} ProcessStops;

typedef struct {
    Tracer *tracer;        /* NULL if there is none, or it has died */
    GHashTable *held;      /* threads by id */
    GHashTable *described; /* see description.h */
    int64_t calls_cut;
} Stops;
