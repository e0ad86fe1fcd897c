#include "capture/schedule.h"

#include "support/unit.h"

#include <sys/timerfd.h>

/* So long that the time which a test takes does not count. Moving the origin makes time pass. */
#define PERIOD_NS (3600 * NS_PER_S)

static int set_up(void **state)
{
    *state = g_new(Schedule, 1);
    schedule_init(*state, PERIOD_NS, 1000 * PERIOD_NS);
    schedule_start(*state);
    return 0;
}

static int tear_down(void **state)
{
    schedule_clear(*state);
    g_free(*state);
    return 0;
}

static void each_part_of_the_period_has_one_tick_in_a_round(void **state)
{
    Schedule *schedule = *state;
    int64_t seen_ns[PERIOD_PARTS] = {0};
    for (int tick = 0; tick < PERIOD_PARTS; tick++) {
        struct itimerspec timer;
        timerfd_gettime(schedule->timer_fd, &timer);
        int64_t ring_ns =
            clock_now_ns() + timer.it_value.tv_sec * NS_PER_S + timer.it_value.tv_nsec;
        int64_t offset_ns = ring_ns - schedule->origin_ns - tick * PERIOD_NS;
        assert_in_range(offset_ns, 0, PERIOD_NS + NS_PER_S);
        seen_ns[schedule->parts[tick]] = offset_ns;
        assert_int_equal(schedule_take_tick(schedule).progress.watched_ns, tick * PERIOD_NS);
    }
    for (int part = 0; part < PERIOD_PARTS; part++)
        assert_in_range(seen_ns[part], part * (PERIOD_NS / PERIOD_PARTS),
                        (part + 1) * (PERIOD_NS / PERIOD_PARTS) + NS_PER_S);
}

static void missed_periods_are_late_ticks_and_unwatched_time(void **state)
{
    Schedule *schedule = *state;
    schedule_take_tick(schedule);
    schedule->origin_ns -= 10 * PERIOD_NS;
    ClockEvent tick = schedule_take_tick(schedule);
    assert_int_equal(tick.progress.watched_ns, 9 * PERIOD_NS);
    assert_int_equal(tick.unwatched_ns, 8 * PERIOD_NS);
    assert_int_equal(tick.progress.ticks_late, 8);
    assert_int_equal(tick.progress.ticks_due, 9);
}

static void a_calm_counts_the_ticks_that_passed_and_no_more_than_were_allowed(void **state)
{
    Schedule *schedule = *state;
    schedule_take_tick(schedule);
    schedule->origin_ns -= 4 * PERIOD_NS + schedule->point_ns + 1;
    assert_int_equal(schedule_end_calm(schedule, 10), 4);
    ClockEvent tick = schedule_take_tick(schedule);
    assert_int_equal(tick.progress.watched_ns, 5 * PERIOD_NS);
    assert_int_equal(tick.progress.ticks_taken, 5);
    assert_int_equal(tick.progress.ticks_late, 0);
    schedule->origin_ns -= 50 * PERIOD_NS;
    assert_int_equal(schedule_end_calm(schedule, 10), 10);
    assert_true(schedule_take_tick(schedule).progress.ticks_late > 30);
}

static void a_pause_is_no_watched_time(void **state)
{
    Schedule *schedule = *state;
    schedule->origin_ns -= PERIOD_NS;
    int64_t watched_ns = schedule_stop(schedule).progress.watched_ns;
    schedule->origin_ns -= 50 * PERIOD_NS;
    schedule_start(schedule);
    assert_in_range(schedule_stop(schedule).progress.watched_ns, watched_ns,
                    watched_ns + 60 * NS_PER_S);
}

static void watched_time_ends_at_the_duration(void **state)
{
    Schedule *schedule = *state;
    assert_false(schedule_is_over(schedule));
    schedule->origin_ns -= 2000 * PERIOD_NS;
    assert_true(schedule_is_over(schedule));
    assert_int_equal(schedule_stop(schedule).progress.watched_ns, 1000 * PERIOD_NS);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(each_part_of_the_period_has_one_tick_in_a_round),
        TEST(missed_periods_are_late_ticks_and_unwatched_time),
        TEST(a_calm_counts_the_ticks_that_passed_and_no_more_than_were_allowed),
        TEST(a_pause_is_no_watched_time),
        TEST(watched_time_ends_at_the_duration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
