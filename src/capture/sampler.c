#include "capture/sampler.h"

#include "base/clock.h"
#include "capture/idle.h"
#include "capture/perf/calm.h"
#include "capture/perf/method.h"
#include "capture/ptrace/hold.h"
#include "capture/schedule.h"
#include "capture/tick.h"
#include "capture/watch_setup.h"
#include "isolate/abandonable_thread.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const int64_t LONGEST_WAIT_FOR_READER_NS = 500 * NS_PER_MS;

/* A fork of a large process bars readers of its memory for a while, but a dead mount jams many. */
static const int64_t JAM_NS = 250 * NS_PER_MS, FURTHER_JAM_NS = 20 * NS_PER_MS;
static const int JAMS_BEFORE_HURRY = 3;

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
    AbandonableThread *thread; /* NULL while it is halted */
    bool started_before;
    _Atomic bool is_scheduled;
    int threads_replaced;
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

static void sleep_while_calm(Sampler *sampler)
{
    Watch *watch = &sampler->watch;
    int64_t most_ticks = calm_consider(watch);
    if (!most_ticks)
        return;
    channel_flush(watch->channel);
    schedule_begin_calm(&sampler->schedule, most_ticks);
    punctual_prepare_sleep(&watch->punctuality);
    if (!sampler->halting)
        calm_await(watch, sampler->schedule.timer_fd);
    calm_note_slept(watch, schedule_end_calm(&sampler->schedule, most_ticks));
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
    send_clock(sampler, EVENT_CLOCK, schedule_take_tick(&sampler->schedule));
    tick_take(watch);
    channel_send(watch->channel, &(Event){.kind = EVENT_TICK_END});
    sampler->last_work_ns = clock_read_ns(clock) - before_ns;
    budget_spend(effort, began_ns,
                 MIN(sampler->last_work_ns, clock == CLOCK_MONOTONIC ? NS_PER_MS : INT64_MAX));
    note_starvation(sampler);
    sleep_while_calm(sampler);
}

/* Returns whether sampling is over for good. */
static bool tick_until_halted(Sampler *sampler)
{
    while (sampler->watch.processes->len || selection_is_set(&sampler->watch.settings.selection)) {
        punctual_prepare_sleep(&sampler->watch.punctuality);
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
 * asked for more to be copied. */
static bool reader_wants_more(Watch *watch, int64_t deadline_ns)
{
    hold_serve(watch);
    channel_await_reader(watch->channel, deadline_ns);
    for (size_t i = 0; i < watch->processes->len; i++)
        if (idle_lags_behind_plan(watch->processes->pdata[i]))
            return clock_now_ns() < deadline_ns + LONGEST_WAIT_FOR_READER_NS;
    return false;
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
    watch->attaching = true;
    do
        tick_take(watch);
    while (!is_starting && reader_wants_more(watch, deadline_ns));
    /* The scheduler's counts start at the last look, so that has to be a recent one. */
    if (watch->settings.duration_ns && clock_now_ns() > watch->now_ns + watch->settings.period_ns)
        tick_take(watch);
    perf_catch_up(watch); /* what the kernel has sampled so far is of no watched time */
    watch->attaching = false;
    channel_send(watch->channel, &(Event){.kind = EVENT_TICK_END});
    sampler->started_before = true;
}

/* It may be taking over from a thread that was stuck anywhere in here. */
static void run(void *context, uint8_t *buffer)
{
    Sampler *sampler = context;
    Watch *watch = &sampler->watch;
    prctl(PR_SET_NAME, "wcprof-sampler");
    watch->buffer = buffer;
    watch->punctuality = punctual_request(watch->settings.period_ns);
    if (!sampler->is_scheduled) {
        attach(sampler);
        schedule_start(&sampler->schedule);
        sampler->is_scheduled = true;
    }
    bool over = tick_until_halted(sampler);
    ClockEvent last = schedule_stop(&sampler->schedule);
    tick_finish(watch);
    hold_release_all(watch);
    send_clock(sampler, over ? EVENT_END : EVENT_CLOCK, last);
    channel_flush(watch->channel);
    sampler->is_scheduled = false;
}

static bool start_thread(Sampler *sampler)
{
    sampler->thread = abandonable_thread_start(run, sampler, COPY_BUFFER_SIZE);
    if (!sampler->thread)
        watch_note(&sampler->watch, "Time is missing, since wcprof could not start a thread: %s.",
                   g_strerror(errno));
    return sampler->thread;
}

bool sampler_start(Sampler *sampler)
{
    if (sampler->thread && !sampler->halting)
        return true;
    if (!sampler_halt(sampler, 0))
        return false;
    sampler->halting = false;
    return start_thread(sampler);
}

bool sampler_halt(Sampler *sampler, int64_t patience_ns)
{
    if (sampler->thread) {
        sampler->halting = true;
        schedule_ring_now(&sampler->schedule);
        if (abandonable_thread_join(sampler->thread, patience_ns))
            sampler->thread = NULL;
    }
    return !sampler->thread;
}

void sampler_replace_if_stuck(Sampler *sampler)
{
    Watch *watch = &sampler->watch;
    bool is_hurried = !sampler->is_scheduled && sampler->threads_replaced >= JAMS_BEFORE_HURRY;
    pid_t tid = sampler_tid(sampler);
    if (!tid || !watch->in_hand || clock_now_ns() < watch->now_ns + FURTHER_JAM_NS ||
        !abandonable_thread_give_up(sampler->thread, is_hurried ? FURTHER_JAM_NS : JAM_NS))
        return;
    if (watch->in_hand)
        memory_note_jam(&watch->in_hand->memory, tid);
    sampler->threads_replaced++;
    start_thread(sampler);
}

Sampler *sampler_new(const SamplerSettings *settings)
{
    Sampler *sampler = g_new0(Sampler, 1);
    watch_open(&sampler->watch, settings);
    if (settings->launched && settings->duration_ns)
        perf_choose_method(&sampler->watch); /* it is slow, and the program does not run yet */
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
    return sampler->thread ? abandonable_thread_id(sampler->thread) : 0;
}

int sampler_fd(const Sampler *sampler)
{
    return channel_fd(sampler->watch.channel);
}

const Event *sampler_next_event(Sampler *sampler)
{
    return channel_receive(sampler->watch.channel);
}
