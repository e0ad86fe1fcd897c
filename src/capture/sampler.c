#include "capture/sampler.h"

#include "base/clock.h"
#include "capture/perf/method.h"
#include "capture/ptrace/hold.h"
#include "capture/schedule.h"
#include "capture/tick.h"
#include "capture/watch_setup.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const int64_t LONGEST_WAIT_FOR_READER_NS = 500 * NS_PER_MS;

static const int64_t CALM_AFTER_NS = 200 * NS_PER_MS, CALM_TICK_NS = 2 * NS_PER_MS;

/* How much of a CPU the ticks may take. */
enum {
    MOST_PERCENT = 70,
    PERCENT_IN_OVERLOAD = 5,
};

struct Sampler {
    Watch watch;
    Schedule schedule;
    Budget effort; /* a rate that would take more than this is not held */
    int64_t last_work_ns;
    _Atomic bool halting, is_overloaded;
    pthread_t thread;
    _Atomic pid_t tid;
    bool running, started_before;
};

static void send_clock(Sampler *sampler, EventKind kind, ClockEvent clock)
{
    clock.progress.calls_cut = sampler->watch.stops.calls_cut;
    channel_send(sampler->watch.channel, &(Event){kind, .clock = clock});
}

/* Returns whether a tick is due. */
static bool await_tick(Sampler *sampler)
{
    Watch *watch = &sampler->watch;
    int timer_fd = sampler->schedule.timer_fd;
    channel_flush(watch->channel);
    return hold_await(watch, timer_fd);
}

static void note_starvation(Sampler *sampler)
{
    const Progress *progress = &sampler->schedule.progress;
    if (sampler->is_overloaded && progress->ticks_late > progress->ticks_taken + 100 &&
        getpriority(PRIO_PROCESS, 0) >= 0)
        watch_note(&sampler->watch,
                   "The machine is overloaded, and wcprof got too little of a CPU for most ticks. "
                   "The totals still hold. Run it as root, and without nice, to get them all.");
}

/* While the kernel takes all samples and no thread changes its state, a tick learns nothing. */
static int64_t choose_stride(const Watch *watch)
{
    bool is_calm =
        perf_announces_changes(watch) && watch->now_ns > watch->changed_ns + CALM_AFTER_NS;
    return is_calm ? MAX(CALM_TICK_NS / watch->settings.period_ns, 1) : 1;
}

static void tick(Sampler *sampler)
{
    Watch *watch = &sampler->watch;
    int64_t began_ns = clock_now_ns();
    Budget *effort = &sampler->effort;
    effort->percent = sampler->is_overloaded ? PERCENT_IN_OVERLOAD : MOST_PERCENT;
    if (channel_is_choked(watch->channel) || !budget_allows(effort, began_ns)) {
        watch_note(watch, "This rate costs too much for so many busy threads, so some ticks were "
                          "left out. The totals still hold; a lower -f avoids it.");
        schedule_skip_tick(&sampler->schedule);
        perf_catch_up(watch);
        return;
    }
    /* A long tick may spend most of its time waiting for a CPU, but that clock is slower to read.
     */
    clockid_t clock =
        sampler->last_work_ns > 200 * NS_PER_US ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    int64_t before_ns = clock_read_ns(clock);
    sampler->schedule.stride = choose_stride(watch);
    send_clock(sampler, EVENT_CLOCK, schedule_take_tick(&sampler->schedule));
    tick_take(watch);
    channel_send(watch->channel, &(Event){.kind = EVENT_TICK_END});
    sampler->last_work_ns = clock_read_ns(clock) - before_ns;
    budget_spend(effort, began_ns,
                 MIN(sampler->last_work_ns, clock == CLOCK_MONOTONIC ? NS_PER_MS : INT64_MAX));
    note_starvation(sampler);
}

/* Returns whether sampling is over for good. */
static bool tick_until_halted(Sampler *sampler)
{
    while (sampler->watch.processes->len || selection_is_set(&sampler->watch.settings.selection)) {
        punctual_set_urgent(&sampler->watch.punctuality, true);
        bool due = !sampler->halting && await_tick(sampler);
        if (sampler->halting)
            return false;
        if (schedule_is_over(&sampler->schedule))
            break;
        if (due)
            tick(sampler);
    }
    return true;
}

/* Gives the reader a moment to see the programs and their first stacks. Returns whether it has
 * asked for more to be copied since the call before. */
static bool reader_wants_more(Watch *watch, int64_t deadline_ns, unsigned *known_versions)
{
    hold_serve(watch);
    channel_await_reader(watch->channel, deadline_ns);
    unsigned versions = 0, known = *known_versions;
    for (size_t i = 0; i < watch->processes->len; i++) {
        const CopyPlan *plan = ((WatchedProcess *)watch->processes->pdata[i])->memory.plan;
        versions += plan ? plan->version : 0;
    }
    *known_versions = versions;
    return versions > known;
}

/* The first look at a large process is slow, so it is taken before watched time starts. */
static void attach(Sampler *sampler)
{
    Watch *watch = &sampler->watch;
    send_clock(sampler, EVENT_CLOCK, (ClockEvent){sampler->schedule.progress, 0, clock_now_ns()});
    perf_start(watch);
    /* A program that has only just been launched must not run unwatched for long. */
    bool is_starting = watch->settings.launched && !sampler->started_before;
    int64_t deadline_ns = clock_now_ns() + LONGEST_WAIT_FOR_READER_NS;
    unsigned versions = 0;
    watch->attaching = true;
    do
        tick_take(watch);
    while (!is_starting && reader_wants_more(watch, deadline_ns, &versions));
    perf_catch_up(watch); /* what the kernel has sampled so far is of no watched time */
    watch->attaching = false;
    channel_send(watch->channel, &(Event){.kind = EVENT_TICK_END});
    sampler->started_before = true;
}

static void *run(void *data)
{
    Sampler *sampler = data;
    sampler->tid = gettid();
    prctl(PR_SET_NAME, "wcprof-sampler");
    sampler->watch.punctuality = punctual_request(sampler->watch.settings.period_ns);
    attach(sampler);
    schedule_start(&sampler->schedule);
    bool over = tick_until_halted(sampler);
    ClockEvent last = schedule_stop(&sampler->schedule);
    tick_finish(&sampler->watch);
    hold_release_all(&sampler->watch);
    send_clock(sampler, over ? EVENT_END : EVENT_CLOCK, last);
    channel_flush(sampler->watch.channel);
    sampler->tid = 0;
    return NULL;
}

bool sampler_start(Sampler *sampler)
{
    if (sampler->running && !sampler->halting)
        return true;
    if (!sampler_halt(sampler, 0))
        return false;
    sampler->halting = false;
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked kills */
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&sampler->thread, NULL, run, sampler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        watch_note(&sampler->watch, "Time is missing, since wcprof could not start a thread: %s.",
                   g_strerror(error));
    return sampler->running = !error;
}

bool sampler_halt(Sampler *sampler, int64_t patience_ns)
{
    if (sampler->running) {
        sampler->halting = true;
        schedule_ring_now(&sampler->schedule);
        struct timespec deadline = timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + patience_ns);
        sampler->running = pthread_timedjoin_np(sampler->thread, NULL, &deadline) != 0;
    }
    return !sampler->running;
}

Sampler *sampler_new(const SamplerSettings *settings)
{
    Sampler *sampler = g_new0(Sampler, 1);
    watch_open(&sampler->watch, settings);
    schedule_init(&sampler->schedule, settings->period_ns, settings->duration_ns);
    sampler->effort = (Budget){.percent = MOST_PERCENT, .burst_ns = 200 * NS_PER_MS};
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    watch_close(&sampler->watch);
    schedule_clear(&sampler->schedule);
    g_free(sampler);
}

void sampler_note_overload(Sampler *sampler, bool is_overloaded)
{
    sampler->is_overloaded = is_overloaded;
}

pid_t sampler_tid(const Sampler *sampler)
{
    return sampler->tid;
}

int sampler_fd(const Sampler *sampler)
{
    return channel_fd(sampler->watch.channel);
}

const Event *sampler_next_event(Sampler *sampler)
{
    return channel_receive(sampler->watch.channel);
}
