#include "capture/perf/run_counter.h"

#include "base/clock.h"
#include "base/fd.h"
#include "capture/perf/pages.h"

#include <sys/mman.h>

enum {
    MOST_COUNTERS = 4096
};

static const int64_t WINDOW_NS = 250 * NS_PER_MS;

static void open_counter(WatchedThread *thread)
{
    Samples *samples = &thread->process->watch->samples;
    if (samples->run_counter_count == MOST_COUNTERS)
        return;
    g_auto(Fd) fd = perf_events_open_idle(thread->tid);
    void *page = perf_pages_map(fd, getpagesize(), PROT_READ);
    if (!page) {
        thread->samples.runs.since_ns = INT64_MAX; /* so that it is not tried again */
        return;
    }
    RunCounter *counter = &thread->samples.runs;
    counter->page = page;
    counter->is_marked = false;
    samples->run_counter_count++;
}

void run_counter_close(WatchedThread *thread)
{
    RunCounter *counter = &thread->samples.runs;
    if (!counter->page)
        return;
    munmap(g_steal_pointer(&counter->page), getpagesize());
    thread->process->watch->samples.run_counter_count--;
}

void run_counter_consider(WatchedThread *thread)
{
    const Watch *watch = thread->process->watch;
    RunCounter *counter = &thread->samples.runs;
    if (!watch->samples.events || watch->settings.is_brief ||
        watch->now_ns - WINDOW_NS < counter->since_ns)
        return;
    int64_t ticks = (watch->now_ns - counter->since_ns) / watch->settings.period_ns;
    int64_t runs = (int64_t)(thread->sched.times_run - counter->times_run);
    bool is_first_window = !counter->since_ns;
    counter->since_ns = watch->now_ns;
    counter->times_run = thread->sched.times_run;
    if (runs > 2 * ticks)
        run_counter_close(thread);
    else if (!counter->page && !is_first_window && 2 * runs < ticks && counter->times_run)
        open_counter(thread);
}

bool run_counter_exists(const WatchedThread *thread)
{
    return thread->samples.runs.page;
}

static uint32_t read_stamp(const RunCounter *counter)
{
    return __atomic_load_n(&counter->page->lock, __ATOMIC_ACQUIRE);
}

void run_counter_mark(WatchedThread *thread)
{
    RunCounter *counter = &thread->samples.runs;
    counter->is_marked = counter->page;
    if (counter->page)
        counter->stamp = read_stamp(counter);
}

bool run_counter_is_unchanged(const WatchedThread *thread)
{
    const RunCounter *counter = &thread->samples.runs;
    return counter->page && counter->is_marked && read_stamp(counter) == counter->stamp;
}
