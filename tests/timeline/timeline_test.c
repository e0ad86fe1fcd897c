#include "timeline/timeline.h"

#include "support/unit.h"

#define MS(count) ((int64_t)((count)*NS_PER_MS))
#define PERIOD MS(10)

/* A thread, and the time that its spans have given to each stack and mode. */
typedef struct {
    PathTable *paths;
    TimelineContext context;
    int64_t pool_ns;
    SpanSink sink;
    Timeline timeline;
    Moment now, handed_out;
    GHashTable *ns_by_name;
} Subject;

static void on_span(void *context, const Span *span)
{
    Subject *subject = context;
    assert_int_equal(span->start_ns, subject->handed_out.ns);
    assert_true(span->wall_ns > 0 && span->ticks >= 0);
    subject->handed_out.ns += span->wall_ns;
    subject->handed_out.ticks += span->ticks;
    const Labels *labels = span->labels;
    char *name =
        g_strconcat(call_path_frames(span->path, 0).frames->name, " ",
                    labels->mode ? mode_name(labels->mode) : state_name(labels->state), NULL);
    size_t sum_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(subject->ns_by_name, name));
    g_hash_table_insert(subject->ns_by_name, name, GSIZE_TO_POINTER(sum_ns + span->wall_ns));
}

static int64_t ms_in(const Subject *subject, const char *name)
{
    return ((int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(subject->ns_by_name, name)) + MS(0.5)) /
           MS(1);
}

static int set_up(void **state)
{
    Subject *subject = *state = g_new0(Subject, 1);
    subject->paths = path_table_new(NULL);
    subject->context = (TimelineContext){
        .sinks = g_ptr_array_new(),
        .period_ns = PERIOD,
        .pool_ns = &subject->pool_ns,
        .lost = call_path_from_marker(subject->paths, FRAME_LOST),
        .unsampled = call_path_from_marker(subject->paths, FRAME_RUNNING),
        .empty = labels_intern(""),
    };
    subject->sink = (SpanSink){.on_span = on_span, .context = subject};
    g_ptr_array_add(subject->context.sinks, &subject->sink);
    subject->ns_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *none = subject->context.empty;
    Labels labels = {.process = none, .thread = none, .syscall = none, .wait = none};
    timeline_init(&subject->timeline, &subject->context, &labels, (Moment){0});
    subject->timeline.is_counted = true;
    return 0;
}

static int tear_down(void **state)
{
    g_autofree Subject *subject = *state;
    timeline_clear(&subject->timeline);
    g_hash_table_unref(subject->ns_by_name);
    g_ptr_array_unref(subject->context.sinks);
    g_ref_string_release(subject->context.empty);
    path_table_free(subject->paths);
    return 0;
}

static void pass(Subject *subject, int ticks)
{
    subject->now = (Moment){subject->now.ns + ticks * PERIOD, subject->now.ticks + ticks};
    timeline_advance(&subject->timeline, subject->now.ns);
}

static void set_state(Subject *subject, ThreadState state)
{
    Labels labels = subject->timeline.labels;
    labels.state = state;
    labels.mode = MODE_UNKNOWN;
    timeline_set_labels(&subject->timeline, &labels);
}

static void find_in(Subject *subject, ThreadState state, const char *stack, RunMode mode)
{
    g_autoptr(CallPath) path = call_path_from_marker(subject->paths, stack);
    timeline_await_path(&subject->timeline);
    set_state(subject, state);
    timeline_set_path(&subject->timeline, path, mode, false);
}

static void find_asleep(Subject *subject, const char *stack)
{
    find_in(subject, STATE_SLEEPING, stack, MODE_UNKNOWN);
}

static void find_running(Subject *subject)
{
    timeline_await_samples(&subject->timeline);
    set_state(subject, STATE_RUNNING);
}

static void sample(Subject *subject, const char *stack, int64_t stands_for_ns, bool provisional)
{
    g_autoptr(CallPath) path = call_path_from_marker(subject->paths, stack);
    timeline_add_sample(&subject->timeline, path, MODE_USER, stands_for_ns, provisional);
}

static void count(Subject *subject, CpuTime time)
{
    timeline_count(&subject->timeline, &time, subject->now.ns);
}

static void finish(Subject *subject)
{
    timeline_finish(&subject->timeline, subject->now, false);
    assert_int_equal(subject->handed_out.ns, subject->now.ns);
    assert_int_equal(subject->handed_out.ticks, subject->now.ticks);
}

static void samples_divide_the_counted_totals(void **state)
{
    Subject *subject = *state;
    find_asleep(subject, "read");
    pass(subject, 25);
    find_asleep(subject, "poll");
    pass(subject, 75);
    sample(subject, "parse", PERIOD, false);
    sample(subject, "render", PERIOD, false);
    sample(subject, "render", PERIOD, false);
    count(subject, (CpuTime){.on_cpu_ns = MS(90), .woken_ns = MS(80), .preempted_ns = MS(30)});
    finish(subject);
    assert_int_equal(ms_in(subject, "parse user"), 30);
    assert_int_equal(ms_in(subject, "render user"), 60);
    assert_int_equal(ms_in(subject, "render queued"), 20);
    assert_int_equal(ms_in(subject, "poll queued"), 80);
    assert_int_equal(ms_in(subject, "read sleeping"), 200);
    assert_int_equal(ms_in(subject, "poll sleeping"), 600);
}

static void a_wait_for_a_cpu_that_has_not_ended_is_queued_time_once(void **state)
{
    Subject *subject = *state;
    find_running(subject);
    sample(subject, "spin", 0, false);
    count(subject, (CpuTime){.on_cpu_ns = MS(4)});
    pass(subject, 300);
    timeline_settle(&subject->timeline, subject->now);
    assert_in_range(ms_in(subject, "spin user"), 4, 14);
    count(subject, (CpuTime){.on_cpu_ns = MS(1), .preempted_ns = MS(2995)});
    find_asleep(subject, "read");
    pass(subject, 100);
    finish(subject);
    assert_in_range(ms_in(subject, "read sleeping"), 990, 1000);
}

static void a_long_wait_is_not_taken_for_the_queue_after_it(void **state)
{
    Subject *subject = *state;
    find_asleep(subject, "read");
    pass(subject, 90);
    set_state(subject, STATE_RUNNING);
    subject->timeline.labels.mode = MODE_QUEUED;
    pass(subject, 10);
    finish(subject);
    assert_in_range(ms_in(subject, "read queued"), 90, 100);
}

static void a_quota_explains_its_part_of_the_queued_time(void **state)
{
    Subject *subject = *state;
    find_running(subject);
    pass(subject, 100);
    sample(subject, "spin", PERIOD, false);
    count(subject, (CpuTime){MS(100), .preempted_ns = MS(900), .throttled_ns = MS(600)});
    finish(subject);
    assert_int_equal(ms_in(subject, "spin throttled"), 600);
    assert_int_equal(ms_in(subject, "spin queued"), 300);
}

static void time_on_a_cpu_waits_for_its_first_stack(void **state)
{
    Subject *subject = *state;
    find_asleep(subject, "poll");
    pass(subject, 100);
    count(subject, (CpuTime){.on_cpu_ns = MS(50)});
    timeline_settle(&subject->timeline, subject->now);
    pass(subject, 100);
    sample(subject, "burst", 0, false);
    finish(subject);
    assert_int_equal(ms_in(subject, "burst user"), 50);
}

static void a_stop_of_a_queued_thread_is_no_sample_on_a_cpu(void **state)
{
    Subject *subject = *state;
    find_in(subject, STATE_RUNNING, "poll", MODE_QUEUED);
    pass(subject, 90);
    find_in(subject, STATE_RUNNING, "work", MODE_USER);
    pass(subject, 10);
    count(subject, (CpuTime){.on_cpu_ns = MS(100), .woken_ns = MS(900)});
    finish(subject);
    assert_int_equal(ms_in(subject, "poll queued"), 900);
    assert_int_equal(ms_in(subject, "work user"), 100);
}

static void a_provisional_sample_gives_way_to_the_next(void **state)
{
    Subject *subject = *state;
    find_running(subject);
    sample(subject, "cut", PERIOD, true);
    pass(subject, 1);
    timeline_settle(&subject->timeline, subject->now);
    sample(subject, "whole", PERIOD, false);
    pass(subject, 1);
    finish(subject);
    assert_int_equal(ms_in(subject, "whole user"), 20);
}

static void a_thread_too_brief_to_be_counted_gets_what_its_sample_stands_for(void **state)
{
    Subject *subject = *state;
    sample(subject, "main", PERIOD, false);
    timeline_finish(&subject->timeline, subject->now, true);
    assert_int_equal(ms_in(subject, "main user"), 10);
}

static void any_events_add_up_to_the_time_watched(void **state)
{
    Subject *subject = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    static const char *const stacks[] = {"a", "b", "c"};
    for (int i = 0; i < 50000; i++) {
        const char *stack = stacks[g_rand_int_range(random, 0, 3)];
        int64_t some_ns = g_rand_int_range(random, 0, (int)MS(30));
        switch (g_rand_int_range(random, 0, 9)) {
        case 0:
            find_asleep(subject, stack);
            break;
        case 1:
            find_in(subject, STATE_RUNNING, stack, g_rand_int_range(random, 0, MODE_THROTTLED));
            break;
        case 2:
            find_running(subject);
            break;
        case 3:
            timeline_await_path(&subject->timeline);
            break;
        case 4:
            sample(subject, stack, some_ns % 4 ? PERIOD : 0, some_ns % 5 == 0);
            break;
        case 5:
            count(subject, (CpuTime){some_ns / 2, some_ns / 3, some_ns / 5, some_ns / 7});
            break;
        case 6:
            timeline_settle(&subject->timeline, subject->now);
            break;
        default:
            pass(subject, g_rand_int_range(random, 1, 4));
        }
    }
    finish(subject);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(samples_divide_the_counted_totals),
        TEST(a_wait_for_a_cpu_that_has_not_ended_is_queued_time_once),
        TEST(a_long_wait_is_not_taken_for_the_queue_after_it),
        TEST(a_quota_explains_its_part_of_the_queued_time),
        TEST(time_on_a_cpu_waits_for_its_first_stack),
        TEST(a_stop_of_a_queued_thread_is_no_sample_on_a_cpu),
        TEST(a_provisional_sample_gives_way_to_the_next),
        TEST(a_thread_too_brief_to_be_counted_gets_what_its_sample_stands_for),
        TEST(any_events_add_up_to_the_time_watched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
