/* Tells the reader what the scheduler has counted for a thread: its time on a CPU, and its time in
 * the queue for one, by cause. */
#pragma once

#include "capture/event.h"

typedef struct WatchedThread WatchedThread;

/* The CPU quotas over the processes of one cgroup. */
typedef struct Quotas Quotas;

typedef struct {
    SchedStat sent; /* the counts, as last sent */
    int64_t sent_ns;
    int64_t throttled_ns; /* of its cgroup, then */
    int64_t held_ns;      /* in stops since then, which the scheduler does not count */
    int64_t blocked_ns;   /* the last tick that found it so */
    int64_t blocks, preemptions, switches_read_ns;
    double woken_share; /* of those two, since the reading before */
} CpuTimeState;

/* Sets where counting starts, once the thread's schedstat has first been read. */
void cpu_time_start(WatchedThread *thread);
/* Sends what has been counted since the last call, and returns it. */
CpuTime cpu_time_send(WatchedThread *thread);

void quotas_unref(Quotas *quotas);
