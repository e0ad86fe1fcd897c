#include "capture/perf/calm.h"

#include "base/clock.h"
#include "base/fd.h"
#include "capture/idle.h"
#include "capture/perf/method.h"
#include "capture/perf/pages.h"

#include <poll.h>
#include <sys/mman.h>

/* Each tick earns a credit, and each switch costs some, since the events tax it. */
enum {
    SWITCH_COST = 4,
    CREDIT_TO_OPEN = 100,
    MOST_CREDIT = 200,
    MOST_THREADS = 32,
};

/* Samples wait in their ring meanwhile, and some changes need no switch, as a freezer's. */
static const int64_t LONGEST_SLEEP_NS = 100 * NS_PER_MS;

static size_t ring_size(void)
{
    return 2 * (size_t)getpagesize();
}

void calm_forget_thread(WatchedThread *thread)
{
    SwitchEvent *event = &thread->samples.switches;
    if (!event->ring)
        return;
    munmap(g_steal_pointer(&event->ring), ring_size());
    close(event->fd);
}

/* Nobody reads the ring, but without one nobody is woken. */
static void open_event(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    SwitchEvent *event = &thread->samples.switches;
    if (event->ring)
        return;
    event->fd = perf_events_open_switches(thread->tid);
    if (event->fd < watch->keep_fds_below)
        event->ring = perf_pages_map(event->fd, ring_size(), PROT_READ);
    if (!event->ring) {
        fd_close(&event->fd);
        watch->samples.calm.credit = 0;
    }
}

void calm_note_switches(Watch *watch, uint64_t count)
{
    Calm *calm = &watch->samples.calm;
    calm->credit = MAX(calm->credit - SWITCH_COST * (int64_t)MIN(count, MOST_CREDIT), 0);
}

static void earn(Watch *watch, int64_t ticks)
{
    watch->samples.calm.credit = MIN(watch->samples.calm.credit + ticks, MOST_CREDIT);
}

/* A runtime's frames must be read soon after their sample. */
static bool needs_ticks(WatchedThread *thread)
{
    const CopyPlan *plan = thread->process->memory.code.plan;
    return !idle_is_blocked(thread) && !(thread->is_sampled && thread->samples.has_stack && plan &&
                                         !plan->copier && perf_serves(thread));
}

/* Returns until when, or 0. `are_open` is cleared if a thread lacks its event. */
static int64_t may_sleep_until_ns(const Watch *watch, bool *are_open)
{
    int64_t until_ns =
        watch->now_ns + MIN(LONGEST_SLEEP_NS, perf_events_may_wait_ns(watch->samples.events));
    size_t count = 0;
    for (size_t i = 0; i < watch->processes->len; i++) {
        const WatchedProcess *process = watch->processes->pdata[i];
        if ((count += MAX(process->active->len, 1)) > MOST_THREADS ||
            !g_hash_table_size(process->threads) || lock_watch_needs_ticks(process))
            return 0;
        if (process->idle->len)
            until_ns = MIN(until_ns, process->next_clock_ns);
        for (size_t j = 0; j < process->active->len; j++) {
            WatchedThread *thread = process->active->pdata[j];
            if (needs_ticks(thread))
                return 0;
            *are_open &= thread->samples.switches.ring != NULL;
        }
    }
    return until_ns;
}

int64_t calm_consider(Watch *watch)
{
    Calm *calm = &watch->samples.calm;
    if (!calm->credit && calm->has_events) {
        watch_for_each_active(watch, calm_forget_thread);
        calm->has_events = false;
    }
    earn(watch, 1);
    if ((!calm->has_events && calm->credit < CREDIT_TO_OPEN) || !perf_announces_changes(watch) ||
        watch->newcomers || watch->settings.is_brief)
        return 0;
    bool are_open = true;
    int64_t ticks =
        (may_sleep_until_ns(watch, &are_open) - watch->now_ns) / watch->settings.period_ns - 1;
    if (ticks <= 0 || are_open)
        return MAX(ticks, 0);
    /* One more tick finds what changed before they were open. */
    calm->has_events = true;
    watch_for_each_active(watch, open_event);
    return 0;
}

void calm_await(Watch *watch, int timer_fd)
{
    struct pollfd fds[1 + MOST_THREADS] = {{timer_fd, POLLIN, 0}};
    size_t count = 1;
    for (size_t i = 0; i < watch->processes->len; i++) {
        const GPtrArray *active = ((WatchedProcess *)watch->processes->pdata[i])->active;
        for (size_t j = 0; j < active->len; j++)
            fds[count++] = (struct pollfd){((WatchedThread *)active->pdata[j])->samples.switches.fd,
                                           POLLIN, 0};
    }
    poll(fds, count, -1);
    if (!fds[0].revents)
        calm_note_switches(watch, 1);
}

void calm_note_slept(Watch *watch, int64_t ticks)
{
    earn(watch, ticks);
    perf_events_count_ticks(watch->samples.events, ticks);
}
