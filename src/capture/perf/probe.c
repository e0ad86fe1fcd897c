#include "capture/perf/probe.h"

#include "base/clock.h"

#include <unistd.h>

enum {
    MOST_PROBES = 4096,
    /* Those of runnable threads fire at nearly the same time, and must not fill a ring. */
    MOST_RUNNABLE_PER_CPU = 40,
    MOST_ATTEMPTS = 8, /* a probe misses a thread that moves to another CPU */
};

/* The kernel's timer allows no less. */
static const int64_t SOONEST_NS = 10 * NS_PER_US;

/* Probes tax all context switches, so none waits long, and none is for a thread that has hardly
 * run. */
static const int64_t LONGEST_ARMED_NS = NS_PER_S, LEAST_RUN_NS = 200 * NS_PER_US;

void probe_disarm(WatchedThread *thread)
{
    Probe *probe = &thread->samples.probe;
    if (!probe->is_armed)
        return;
    close(probe->fd);
    probe->is_armed = false;
    Samples *samples = &thread->process->watch->samples;
    samples->probe_count--;
    samples->runnable_probe_count -= probe->is_of_runnable;
}

/* Anywhere in its next two runs, if they are like those before. A thread that has been preempted is
 * at a point of chance already. */
static int64_t choose_delay_ns(const WatchedThread *thread, int64_t last_run_ns)
{
    const SchedStat *sched = &thread->sched;
    int64_t run_ns = MAX(sched->run_ns / (int64_t)MAX(sched->times_run, 1), last_run_ns);
    int64_t most_ns = MIN(2 * run_ns, thread->process->watch->settings.period_ns);
    if (thread->state == STATE_RUNNING)
        most_ns = MIN(most_ns, 200 * NS_PER_US);
    return MAX((int64_t)(g_random_double() * (double)most_ns), SOONEST_NS);
}

void probe_expire(WatchedThread *thread)
{
    /* A runnable thread gets its turn, however long that takes. */
    if (thread->state != STATE_RUNNING &&
        thread->process->watch->now_ns > thread->samples.probe.armed_ns + LONGEST_ARMED_NS)
        probe_disarm(thread);
}

static void arm(WatchedThread *thread, int64_t delay_ns)
{
    Watch *watch = thread->process->watch;
    Probe *probe = &thread->samples.probe;
    probe->cpu = thread->stat.cpu;
    probe->armed_ns = watch->now_ns;
    probe->fires_at_ns = thread->sched.run_ns + delay_ns;
    probe->fd = perf_events_probe(watch->samples.events, thread->tid, probe->cpu, delay_ns);
    probe->is_armed = probe->fd >= 0;
    watch->samples.probe_count += probe->is_armed;
    watch->samples.runnable_probe_count += probe->is_armed && probe->is_of_runnable;
    if (probe->fd >= watch->keep_fds_below)
        probe_disarm(thread);
}

void probe_arm_if_needed(WatchedThread *thread, int64_t last_run_ns)
{
    Watch *watch = thread->process->watch;
    Probe *probe = &thread->samples.probe;
    probe->unsampled_ns += last_run_ns;
    if (thread->state != STATE_RUNNING && probe->unsampled_ns < LEAST_RUN_NS << probe->attempts)
        return;
    /* A busy thread is sampled within two periods, and a brief one is gone by then. */
    if (thread->samples.has_stack || watch->settings.is_brief ||
        watch->now_ns < thread->found_ns + 2 * watch->settings.period_ns ||
        (probe->is_armed &&
         (probe->cpu == thread->stat.cpu || thread->sched.run_ns < probe->fires_at_ns)))
        return;
    probe_disarm(thread);
    if (probe->attempts == MOST_ATTEMPTS || watch->samples.probe_count >= MOST_PROBES)
        return;
    probe->is_of_runnable = thread->state == STATE_RUNNING;
    int most_runnable = MAX(MOST_RUNNABLE_PER_CPU * perf_events_cpu_count(watch->samples.events),
                            (int)thread->process->active->len / 3);
    if (probe->is_of_runnable && watch->samples.runnable_probe_count >= most_runnable)
        return;
    probe->attempts++;
    arm(thread, choose_delay_ns(thread, last_run_ns));
}

bool probe_arm_at_once(WatchedThread *thread)
{
    probe_disarm(thread);
    thread->samples.probe.is_of_runnable = false; /* it counts against no limit */
    arm(thread, SOONEST_NS);
    return thread->samples.probe.is_armed;
}
