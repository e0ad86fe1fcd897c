#include "capture/schedule.h"

#include "base/clock.h"

#include <sys/timerfd.h>
#include <unistd.h>

/* Across a longer gap, as when wcprof itself was stopped, no sample can stand in for the time. */
static const int64_t LONGEST_BRIDGED_GAP_NS = 2 * NS_PER_S;

void schedule_init(Schedule *schedule, int64_t period_ns, int64_t duration_ns)
{
    *schedule = (Schedule){
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .random = g_rand_new(),
        .period_ns = period_ns,
        .duration_ns = duration_ns,
    };
    for (int i = 0; i < PERIOD_PARTS; i++)
        schedule->parts[i] = i;
}

void schedule_clear(Schedule *schedule)
{
    close(schedule->timer_fd);
    g_rand_free(schedule->random);
}

static int64_t watched_now_ns(const Schedule *schedule)
{
    int64_t watched_ns = clock_now_ns() - schedule->origin_ns;
    return MIN(watched_ns, schedule->duration_ns);
}

/* Any point is equally likely, but the parts of the period are dealt like cards, each once in a
 * round. That measures a target whose cycle equals the period as exactly as any other. */
static int64_t random_point_ns(Schedule *schedule)
{
    int next = schedule->parts_drawn++ % PERIOD_PARTS;
    int chosen = g_rand_int_range(schedule->random, next, PERIOD_PARTS);
    uint8_t part = schedule->parts[chosen];
    schedule->parts[chosen] = schedule->parts[next];
    schedule->parts[next] = part;
    return (int64_t)((part + g_rand_double(schedule->random)) * (double)schedule->period_ns /
                     PERIOD_PARTS);
}

/* Setting the timer also clears its last expiry. */
static void set_timer(const Schedule *schedule, int64_t periods_later)
{
    int64_t tick_ns =
        schedule->period_start_ns + periods_later * schedule->period_ns + schedule->point_ns;
    int64_t wake_ns = schedule->origin_ns + MIN(tick_ns, schedule->duration_ns);
    timerfd_settime(schedule->timer_fd, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = timespec_from_ns(wake_ns)}, NULL);
}

static void arm(Schedule *schedule, int64_t period_start_ns)
{
    schedule->period_start_ns = period_start_ns;
    schedule->point_ns = random_point_ns(schedule);
    set_timer(schedule, 0);
}

static void count_as_taken(Schedule *schedule, int64_t periods)
{
    schedule->progress.ticks_due += periods;
    schedule->progress.ticks_taken += periods;
    schedule->period_start_ns += periods * schedule->period_ns;
    schedule->uncovered_ns = schedule->period_start_ns;
}

void schedule_ring_now(const Schedule *schedule)
{
    timerfd_settime(schedule->timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
}

void schedule_start(Schedule *schedule)
{
    schedule->origin_ns = clock_now_ns() - schedule->progress.watched_ns;
    schedule->uncovered_ns = schedule->progress.watched_ns;
    arm(schedule, schedule->progress.watched_ns);
}

/* A tick may run into the next period. Periods that lie further back are given up. */
static void drop_missed_periods(Schedule *schedule, int64_t now_ns)
{
    int64_t missed = MAX((now_ns - schedule->period_start_ns) / schedule->period_ns - 1, 0);
    schedule->period_start_ns += missed * schedule->period_ns;
    schedule->progress.ticks_due += missed;
    schedule->progress.ticks_late += missed;
}

static int64_t unbridged(int64_t gap_ns)
{
    return gap_ns > LONGEST_BRIDGED_GAP_NS ? gap_ns : 0;
}

ClockEvent schedule_stop(Schedule *schedule)
{
    int64_t now_ns = watched_now_ns(schedule);
    drop_missed_periods(schedule, now_ns);
    schedule->progress.watched_ns = now_ns;
    return (ClockEvent){schedule->progress, unbridged(now_ns - schedule->uncovered_ns), 0};
}

void schedule_begin_calm(const Schedule *schedule, int64_t most_periods)
{
    set_timer(schedule, most_periods);
}

int64_t schedule_end_calm(Schedule *schedule, int64_t most_periods)
{
    int64_t past_ns = watched_now_ns(schedule) - schedule->period_start_ns - schedule->point_ns;
    int64_t periods = past_ns > 0 ? MIN(past_ns / schedule->period_ns + 1, most_periods) : 0;
    count_as_taken(schedule, periods);
    set_timer(schedule, 0);
    return periods;
}

bool schedule_is_over(const Schedule *schedule)
{
    return watched_now_ns(schedule) >= schedule->duration_ns;
}

ClockEvent schedule_take_tick(Schedule *schedule)
{
    drop_missed_periods(schedule, watched_now_ns(schedule));
    /* The ticks on either side of a short gap share it. */
    int64_t gap_ns = schedule->period_start_ns - schedule->uncovered_ns;
    schedule->progress.watched_ns = schedule->period_start_ns - (gap_ns - unbridged(gap_ns)) / 2;
    ClockEvent event = {schedule->progress, unbridged(gap_ns), clock_now_ns()};

    count_as_taken(schedule, 1);
    arm(schedule, schedule->period_start_ns);
    return event;
}

void schedule_skip_tick(Schedule *schedule)
{
    schedule->progress.ticks_due++;
    schedule->progress.ticks_late++;
    arm(schedule, schedule->period_start_ns + schedule->period_ns);
}
