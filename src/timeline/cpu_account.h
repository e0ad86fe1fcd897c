/* Splits stretches of one thread's time into on a CPU, queued for one, and blocked. The scheduler's
 * counts are exact but come late, so what does not fit one stretch is owed to the next. */
#pragma once

#include "capture/event.h"

typedef struct {
    int64_t on_cpu_ns, queued_ns, blocked_ns;
} TimeSplit;

typedef struct {
    int64_t period_ns;
    int64_t runnable_ns;            /* as counted, in all */
    int64_t owed_ns, owed_queue_ns; /* counted, but in no stretch yet */
    int64_t presumed_queue_ns;      /* of a wait that has not ended, and so is not counted yet */
    int64_t uncounted_ns;           /* what the samples since the last count stand for */
    int64_t recent_queue_ns, recent_throttled_ns;
    double throttled_share; /* of its queued time, in the last stretch */
    /* A thread that has hardly run may never have been sampled. Such threads pool what they are
     * owed, and those of them that have been sampled draw on it, so that their total is true. */
    bool is_exact;
    int64_t *pool_ns;
    int64_t pooled_ns; /* this thread's part of that */
    bool has_split;
} CpuAccount;

typedef struct {
    int64_t length_ns;
    TimeSplit sampled;      /* what its samples stand for */
    int64_t queued_for_ns;  /* at its end, the thread has been runnable but not run for this long */
    bool has_running_stack; /* from this stretch or an earlier one */
    bool is_counted;        /* by the scheduler */
    enum {
        STRETCH_GOES_ON,
        STRETCH_ENDS_WATCH,
        STRETCH_ENDS_THREAD,
    } end;
} Stretch;

void cpu_account_count(CpuAccount *account, const CpuTime *time);
void cpu_account_note_sample(CpuAccount *account, int64_t stands_for_ns);
/* The parts add up to the stretch's length, except in the last one of a thread that exits. */
TimeSplit cpu_account_split(CpuAccount *account, const Stretch *stretch);
