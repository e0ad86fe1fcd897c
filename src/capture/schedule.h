/* When to tick. Watched time is cut into periods, and each period has one tick at a random point,
 * so that a periodic target cannot fall in step. A tick stands for its whole period. */
#pragma once

#include "capture/event.h"

enum {
    PERIOD_PARTS = 32
};

typedef struct {
    int timer_fd;
    GRand *random;
    uint8_t parts[PERIOD_PARTS]; /* of a period; the first `parts_drawn` have had their turn */
    unsigned parts_drawn;
    int64_t period_ns, duration_ns;
    int64_t origin_ns;       /* the monotonic time at which watched time would have been 0 */
    int64_t period_start_ns; /* of the next tick, in watched time */
    int64_t point_ns;        /* of that period, at which the tick falls */
    int64_t uncovered_ns;    /* where the last tick's period ended */
    Progress progress;
} Schedule;

void schedule_init(Schedule *schedule, int64_t period_ns, int64_t duration_ns);
void schedule_clear(Schedule *schedule);

/* Watched time runs only between these two. */
void schedule_start(Schedule *schedule);
ClockEvent schedule_stop(Schedule *schedule);

/* Makes timer_fd readable, from any thread. */
void schedule_ring_now(const Schedule *schedule);

/* For a time in which ticks would find no change. The timer rings so many periods later, and at the
 * end, which may come earlier, the ticks that have passed count as taken. That returns how many. */
void schedule_begin_calm(const Schedule *schedule, int64_t most_periods);
int64_t schedule_end_calm(Schedule *schedule, int64_t most_periods);

/* These are for when the timer has rung. */
bool schedule_is_over(const Schedule *schedule);
ClockEvent schedule_take_tick(Schedule *schedule);
void schedule_skip_tick(Schedule *schedule);
