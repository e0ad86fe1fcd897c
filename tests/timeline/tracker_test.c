#include "timeline/tracker.h"

#include "support/unit.h"

enum {
    PID = 7,
    PERIOD_MS = 10,
};

/* Markers stand in for stacks, so that no process is needed. */
typedef struct {
    Tracker *tracker;
    SpanSink sink;
    GString *spans;
} Subject;

static void on_span(void *context, const Span *span)
{
    g_string_append_printf(
        context, "%s %s %s %d; ", span->labels->thread, state_name(span->labels->state),
        call_path_frames(span->path, 0).frames->name, (int)(span->wall_ns / NS_PER_MS));
}

static char *name_no_wait(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const TrackedThread *thread)
{
    return NULL;
}

static void take(Subject *subject, Event event)
{
    event.pid = event.tid = PID;
    tracker_take(subject->tracker, &event);
}

static void begin_tick(Subject *subject, int ms, int unwatched_ms)
{
    Progress progress = {.watched_ns = ms * NS_PER_MS, .ticks_taken = ms / PERIOD_MS};
    take(subject, (Event){EVENT_CLOCK, .clock = {progress, unwatched_ms * NS_PER_MS, 1}});
}

static void end_at(Subject *subject, int ms)
{
    take(subject, (Event){EVENT_END, .clock.progress.watched_ns = ms * NS_PER_MS});
    tracker_finish(subject->tracker, ms * NS_PER_MS);
}

static void find_blocked(Subject *subject, ThreadState state, StackForm form)
{
    take(subject, (Event){EVENT_STATE, .state = {.state = state, .descriptor = ""}});
    take(subject, (Event){EVENT_STACK, .stack = {form, .kernel_stack = ""}});
}

static int set_up(void **state)
{
    Subject *subject = *state = g_new(Subject, 1);
    subject->tracker = tracker_new(NULL, PERIOD_MS * NS_PER_MS, name_no_wait, NULL);
    subject->spans = g_string_new(NULL);
    subject->sink = (SpanSink){.on_span = on_span, .context = subject->spans};
    tracker_add_sink(subject->tracker, &subject->sink);
    begin_tick(subject, 0, 0);
    take(subject, (Event){EVENT_PROCESS, .name = "app"});
    take(subject, (Event){EVENT_THREAD, .name = "app"});
    find_blocked(subject, STATE_SLEEPING, STACK_STARTING);
    return 0;
}

static int tear_down(void **state)
{
    g_autofree Subject *subject = *state;
    tracker_free(subject->tracker);
    g_string_free(subject->spans, TRUE);
    return 0;
}

static void a_thread_that_is_not_mentioned_stays_as_it_was(void **state)
{
    Subject *subject = *state;
    begin_tick(subject, 5000, 4000);
    end_at(subject, 6000);
    assert_string_equal(subject->spans->str, "app sleeping [starting] 6000; ");
}

static void one_that_ran_in_a_gap_between_ticks_has_no_stack_for_it(void **state)
{
    Subject *subject = *state;
    begin_tick(subject, 5000, 4000);
    take(subject, (Event){EVENT_CPU_TIME, .cpu_time.on_cpu_ns = 1});
    end_at(subject, 5000);
    assert_string_equal(subject->spans->str,
                        "app sleeping [starting] 1000; app sleeping [lost] 4000; ");
}

static void nor_has_one_that_exited_in_it(void **state)
{
    Subject *subject = *state;
    begin_tick(subject, 5000, 4000);
    take(subject, (Event){.kind = EVENT_THREAD_EXIT});
    assert_string_equal(subject->spans->str,
                        "app sleeping [starting] 1000; app sleeping [lost] 4000; ");
}

static void with_no_counts_the_samples_give_the_running_time(void **state)
{
    Subject *subject = *state;
    StackEvent sample = {STACK_EXITING, .kernel_stack = ""};
    take(subject, (Event){EVENT_SAMPLE, .stack = sample});
    begin_tick(subject, 1000, 0);
    sample.stands_for_ns = 700 * NS_PER_MS;
    take(subject, (Event){EVENT_SAMPLE, .stack = sample});
    assert_string_equal(subject->spans->str,
                        "app sleeping [starting] 300; app running [exiting] 700; ");
}

static void a_stack_from_before_an_exec_stands_for_no_time_after_it(void **state)
{
    Subject *subject = *state;
    take(subject, (Event){EVENT_SAMPLE, .stack = {STACK_EXITING, .kernel_stack = ""}});
    take(subject, (Event){.kind = EVENT_EXEC});
    begin_tick(subject, 100, 0);
    take(subject, (Event){EVENT_CPU_TIME, .cpu_time.on_cpu_ns = 60 * NS_PER_MS});
    end_at(subject, 100);
    assert_string_equal(subject->spans->str,
                        "app sleeping [starting] 40; app running [running] 60; ");
}

static void a_new_name_and_state_hold_from_their_tick(void **state)
{
    Subject *subject = *state;
    begin_tick(subject, 30, 0);
    take(subject, (Event){EVENT_PROCESS, .name = "worker"});
    take(subject, (Event){EVENT_THREAD, .name = "worker"});
    find_blocked(subject, STATE_UNINTERRUPTIBLE, STACK_EXITING);
    begin_tick(subject, 50, 0);
    take(subject, (Event){.kind = EVENT_THREAD_EXIT});
    end_at(subject, 90);
    assert_string_equal(subject->spans->str,
                        "app sleeping [starting] 30; worker uninterruptible [exiting] 20; ");
}

static void settling_stops_at_the_last_tick_that_has_come_whole(void **state)
{
    Subject *subject = *state;
    begin_tick(subject, 10, 0);
    take(subject, (Event){.kind = EVENT_TICK_END});
    begin_tick(subject, 20, 0);
    tracker_settle(subject->tracker);
    assert_string_equal(subject->spans->str, "app sleeping [starting] 10; ");
    assert_int_equal(tracker_facts(subject->tracker).duration_ns, 10 * NS_PER_MS);
}

static void a_stuck_sampler_leaves_the_state_but_no_stack(void **state)
{
    Subject *subject = *state;
    begin_tick(subject, 20, 0);
    tracker_finish(subject->tracker, 100 * NS_PER_MS);
    assert_string_equal(subject->spans->str,
                        "app sleeping [starting] 20; app sleeping [lost] 80; ");
    assert_int_equal(tracker_notes(subject->tracker)->len, 1);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_thread_that_is_not_mentioned_stays_as_it_was),
        TEST(one_that_ran_in_a_gap_between_ticks_has_no_stack_for_it),
        TEST(nor_has_one_that_exited_in_it),
        TEST(with_no_counts_the_samples_give_the_running_time),
        TEST(a_stack_from_before_an_exec_stands_for_no_time_after_it),
        TEST(a_new_name_and_state_hold_from_their_tick),
        TEST(settling_stops_at_the_last_tick_that_has_come_whole),
        TEST(a_stuck_sampler_leaves_the_state_but_no_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
