#include "capture/perf/method.h"

#include "base/clock.h"
#include "capture/perf/calm.h"
#include "capture/perf/drain.h"
#include "capture/perf/probe.h"
#include "capture/perf/run_counter.h"

static const int64_t SHORTEST_PERIOD_NS = 100 * NS_PER_US, LONGEST_PERIOD_NS = NS_PER_MS;
static const int64_t LONGEST_HURRY_NS = 200 * NS_PER_MS;

static char *describe_method(StopMode stop, const GError *refusal)
{
    if (stop == STOP_RUNNING || stop == STOP_ALL)
        return g_strdup_printf("ptrace stops, as --stop=%s asks",
                               stop == STOP_ALL ? "all" : "running");
    if (!refusal)
        return g_strdup("perf events, which need no stop");
    return g_strconcat(stop == STOP_NEVER ? "nothing, as --stop=never asks: "
                                          : "ptrace stops, because ",
                       refusal->message, NULL);
}

void perf_choose_method(Watch *watch)
{
    Samples *samples = &watch->samples;
    if (samples->is_decided)
        return;
    samples->is_decided = true;
    StopMode stop = watch->settings.stop;
    g_autoptr(GError) refusal = NULL;
    if (stop == STOP_AUTO || stop == STOP_NEVER)
        samples->events = perf_events_open(&watch->settings, &refusal);
    g_autofree char *method = describe_method(stop, refusal);
    channel_send(watch->channel, &(Event){EVENT_METHOD, .note = method});
}

static void enable(Watch *watch)
{
    perf_choose_method(watch);
    if (watch->samples.events)
        perf_events_enable(watch->samples.events, true);
}

void perf_start(Watch *watch)
{
    /* A single look may find no thread running. */
    if (watch->samples.events || watch->settings.duration_ns)
        enable(watch);
}

static void drain_until_now(Watch *watch)
{
    drain_records(watch);
    watch->samples.overflowed = watch->samples.has_overflowed;
    watch->samples.has_overflowed = false;
}

void perf_halt(Watch *watch)
{
    if (!watch->samples.events)
        return;
    perf_events_enable(watch->samples.events, false);
    watch_for_each_active(watch, perf_forget_thread);
    drain_until_now(watch);
}

void perf_clear(Watch *watch)
{
    g_clear_pointer(&watch->samples.events, perf_events_close);
}

void perf_forget_thread(WatchedThread *thread)
{
    probe_disarm(thread);
    run_counter_close(thread);
    calm_forget_thread(thread);
}

void perf_catch_up(Watch *watch)
{
    if (watch->samples.events)
        drain_records(watch);
}

void perf_start_tick(Watch *watch)
{
    if (!watch->samples.events)
        return;
    drain_until_now(watch);
    perf_events_vary_period(watch->samples.events);
    if (watch->samples.probe_count && watch->now_ns >= watch->samples.next_expiry_ns) {
        watch->samples.next_expiry_ns = watch->now_ns + 100 * NS_PER_MS;
        watch_for_each_active(watch, probe_expire);
    }
}

bool perf_announces_changes(const Watch *watch)
{
    return watch->samples.events && !watch->samples.overflowed && !watch->attaching;
}

bool perf_has_lost_records(const Watch *watch)
{
    return watch->samples.overflowed;
}

bool perf_serves(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    if (!watch->samples.is_decided)
        enable(watch);
    return watch->samples.events && !drain_leaves_to_stops(thread);
}

bool perf_sample_at_once(WatchedThread *thread)
{
    return perf_serves(thread) && probe_arm_at_once(thread);
}

void perf_note_stop(WatchedThread *thread, StackForm form)
{
    if (form == STACK_NOT_STOPPED)
        thread->samples.spare_until_ns = thread->process->watch->now_ns + NS_PER_S;
    else if (form != STACK_STARTING)
        thread->samples.has_stack = true;
    Watch *watch = thread->process->watch;
    if (form != STACK_COPIED || !watch->samples.events || watch->samples.has_stopped)
        return;
    watch->samples.has_stopped = true;
    channel_send(watch->channel,
                 &(Event){EVENT_METHOD, .note = "perf events, and ptrace stops for the stacks that "
                                                "those cannot give, such as Python's"});
}

void perf_send_losses(WatchedThread *thread, const CpuTime *time)
{
    const Watch *watch = thread->process->watch;
    /* The ring may have filled in the middle of the tick before, which then counted that time. */
    ThreadSamples *samples = &thread->samples;
    int64_t latest_ns = time->on_cpu_ns - samples->sampled_ns;
    int64_t unsampled_ns = latest_ns + samples->unsampled_ns;
    samples->unsampled_ns = watch->samples.overflowed ? 0 : MAX(latest_ns, 0);
    samples->sampled_ns = 0;
    if (watch->samples.overflowed && unsampled_ns > 2 * watch->settings.period_ns &&
        perf_serves(thread))
        watch_send_sample(thread, (StackEvent){STACK_LOST, .stands_for_ns = unsampled_ns});
}

void perf_follow_up(WatchedThread *thread, const CpuTime *time)
{
    Watch *watch = thread->process->watch;
    if (watch->samples.events && !watch->attaching && perf_serves(thread) &&
        (time->on_cpu_ns || thread->state == STATE_RUNNING))
        probe_arm_if_needed(thread, time->on_cpu_ns);
}

static bool lacks_stack(const WatchedThread *thread)
{
    return thread->is_sampled && !thread->samples.has_stack && !thread->gone;
}

static bool awaits_sample(const WatchedThread *thread)
{
    return lacks_stack(thread) && !drain_leaves_to_stops(thread);
}

static GPtrArray *find_threads(const Watch *watch, bool (*is_wanted)(const WatchedThread *))
{
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < watch->processes->len; i++) {
        const GPtrArray *active = ((WatchedProcess *)watch->processes->pdata[i])->active;
        for (size_t j = 0; j < active->len; j++)
            if (is_wanted(active->pdata[j]))
                g_ptr_array_add(found, active->pdata[j]);
    }
    return found;
}

void perf_hurry(Watch *watch, void (*sample)(WatchedThread *thread))
{
    if (!watch->samples.events)
        return;
    /* One that is on a CPU is sampled at once. Others have to get one first, or may have blocked.
     */
    int64_t deadline_ns = clock_now_ns() + LONGEST_HURRY_NS;
    for (int64_t period_ns = SHORTEST_PERIOD_NS; clock_now_ns() < deadline_ns; period_ns *= 2) {
        drain_records(watch);
        g_autoptr(GPtrArray) awaited = find_threads(watch, awaits_sample);
        if (!awaited->len)
            break;
        if (period_ns <= LONGEST_PERIOD_NS)
            perf_events_hurry(watch->samples.events, period_ns);
        for (size_t i = 0; period_ns > LONGEST_PERIOD_NS && i < awaited->len; i++)
            sample(awaited->pdata[i]);
        period_ns = MIN(period_ns, LONGEST_PERIOD_NS);
        g_usleep(2 * period_ns / NS_PER_US);
    }
    g_autoptr(GPtrArray) unsampled = find_threads(watch, lacks_stack);
    for (size_t i = 0; i < unsampled->len; i++) {
        WatchedThread *thread = unsampled->pdata[i];
        thread->samples.stop_until_ns = INT64_MAX;
        if (!perf_serves(thread))
            sample(thread);
    }
}
