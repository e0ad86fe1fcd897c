#include "capture/idle.h"

#include "base/clock.h"
#include "capture/discovery.h"
#include "capture/perf/method.h"
#include "capture/perf/run_counter.h"
#include "capture/ptrace/hold.h"

enum {
    FEW_THREADS = 16, /* so few are all read at each tick */
    LEAST_TICKS_PER_STATE = 4,
    AUDITED_PER_TICK = 2,
    CLOCKED_PER_READ = 10, /* the CPU clock adds up so many threads in the time of one read */
};

/* How long a thread stays active after it ran: at first, and once it has been taken for idle. */
static const int64_t FIRST_PATIENCE_NS = 30 * NS_PER_MS, LONG_PATIENCE_NS = 60 * NS_PER_S;
/* A blocked thread can be woken or frozen without running, so its state is read now and then. */
static const int64_t OLDEST_STATE_NS = 500 * NS_PER_MS;
/* The kernel adds up all threads for the process's CPU clock, so with many it is read less often.
 */
static const int64_t THREADS_CLOCKED_PER_TICK = 100, LEAST_CLOCK_GAP_PER_THREAD_NS = 25 * NS_PER_US;
static const int64_t OLDEST_CLOCK_NS = 100 * NS_PER_MS;

bool idle_is_blocked(const WatchedThread *thread)
{
    return thread->parked && !hold_is_held(thread) && thread->state != STATE_RUNNING;
}

static int64_t count_peers(const WatchedThread *thread)
{
    return MAX(thread->process->active->len, thread->process->watch->processes->len);
}

bool idle_has_recent_state(const WatchedThread *thread)
{
    const Watch *watch = thread->process->watch;
    int64_t peers = count_peers(thread);
    return !watch->attaching && !(watch->settings.is_brief && peers <= FEW_THREADS) &&
           watch->now_ns - thread->stat_read_ns <
               MIN(MAX(peers, LEAST_TICKS_PER_STATE) * watch->settings.period_ns, OLDEST_STATE_NS);
}

static void activate(WatchedProcess *process, size_t index)
{
    WatchedThread *thread = g_ptr_array_steal_index_fast(process->idle, index);
    thread->ran = true;
    g_ptr_array_add(process->active, thread);
}

/* A running thread cannot leave that state without running. */
static bool stays_runnable(WatchedThread *thread)
{
    return thread->still_runnable && !thread->process->watch->attaching &&
           (thread->is_sampled ? perf_serves(thread) : thread->parked && !hold_is_held(thread));
}

bool idle_passes_over(WatchedThread *thread)
{
    if (count_peers(thread) > FEW_THREADS)
        run_counter_consider(thread);
    thread->ran = false;
    if (run_counter_is_unchanged(thread) && idle_is_blocked(thread) &&
        idle_has_recent_state(thread))
        return true;
    if ((thread->ran = watch_read_sched(thread)))
        return false;
    if (!stays_runnable(thread))
        return idle_is_blocked(thread) && idle_has_recent_state(thread);
    CpuTime time = cpu_time_send(thread);
    perf_follow_up(thread, &time);
    return true;
}

static void check_idle_thread(WatchedProcess *process, size_t index)
{
    WatchedThread *thread = process->idle->pdata[index];
    if (!watch_read_sched(thread))
        return;
    activate(process, index);
    if (!process->watch->attaching)
        thread->patience_ns = LONG_PATIENCE_NS;
}

static void sweep(WatchedProcess *process)
{
    int64_t began_ns = clock_now_ns();
    for (size_t i = process->idle->len; i-- > 0;) {
        check_idle_thread(process, i);
        hold_serve(process->watch);
    }
    budget_spend(&process->sweeps, began_ns, clock_now_ns() - began_ns);
}

/* A thread can be renamed, frozen or given an orphan without running, so each is read now and then.
 */
static void audit(WatchedProcess *process)
{
    for (int i = 0; i < AUDITED_PER_TICK && process->idle->len; i++) {
        size_t index = process->audited++ % process->idle->len;
        WatchedThread *thread = process->idle->pdata[index];
        if (process->watch->settings.children)
            discovery_adopt_children(process->watch, &thread->files);
        if (!watch_read_stat(thread) || thread->stat.state != thread->state) {
            /* The other threads are likely to have changed with it. */
            while (process->idle->len)
                activate(process, 0);
            return;
        }
        thread_files_rest(&thread->files);
    }
}

int64_t idle_read_clock(WatchedProcess *process)
{
    const Watch *watch = process->watch;
    if (!process->idle->len || (watch->now_ns < process->next_clock_ns && !watch->attaching))
        return 0;
    int64_t per_thread_ns =
        MAX(watch->settings.period_ns / THREADS_CLOCKED_PER_TICK, LEAST_CLOCK_GAP_PER_THREAD_NS);
    process->next_clock_ns =
        watch->now_ns + MIN(process->idle->len * per_thread_ns, OLDEST_CLOCK_NS);
    return process->idle->len * CLOCKED_PER_READ < process->active->len
               ? -1
               : clock_read_ns(process->cpu_clock);
}

void idle_find_activity(WatchedProcess *process, int64_t cpu_ns)
{
    Watch *watch = process->watch;
    if (!process->idle->len || !cpu_ns)
        return;

    bool unexplained = cpu_ns - process->known_run_ns > process->unexplained_ns;
    if (watch->attaching || cpu_ns < 0 ||
        (unexplained && budget_allows(&process->sweeps, watch->now_ns))) {
        sweep(process);
        /* What remains was used by threads that have exited. */
        process->unexplained_ns = MAX(process->unexplained_ns, cpu_ns - process->known_run_ns);
    }
    if (!watch->attaching && watch->now_ns >= process->next_audit_ns) {
        process->next_audit_ns = watch->now_ns + 100 * NS_PER_MS;
        audit(process);
    }
}

void idle_find_last_activity(WatchedProcess *process)
{
    process->next_clock_ns = 0;
    process->next_audit_ns = INT64_MAX;
    idle_find_activity(process, idle_read_clock(process));
    process->next_audit_ns = 0;
}

bool idle_lags_behind_plan(const WatchedProcess *process)
{
    return process->memory.plan && process->memory.plan->version != process->plan_version;
}

void idle_follow_plan(WatchedProcess *process)
{
    if (!idle_lags_behind_plan(process))
        return;
    process->plan_version = process->memory.plan->version;
    process->rest.until_ns = 0;
    while (process->idle->len)
        activate(process, 0);
    for (size_t i = 0; i < process->active->len; i++)
        ((WatchedThread *)process->active->pdata[i])->parked = false;
    hold_follow_plan(process);
}

void idle_retire_threads(WatchedProcess *process)
{
    int64_t now_ns = process->watch->now_ns;
    if (g_hash_table_size(process->threads) <= FEW_THREADS) {
        while (process->idle->len)
            activate(process, 0);
        /* After an exec, the sums of before are of no use. */
        process->unexplained_ns = INT64_MIN;
        return;
    }
    for (size_t i = process->active->len; i-- > 0;) {
        WatchedThread *thread = process->active->pdata[i];
        /* A thread's first sample says nothing of how often it runs. */
        if (thread->ran || !thread->parked) {
            thread->idle_from_ns = now_ns + thread->patience_ns;
            thread->patience_ns = MAX(thread->patience_ns, FIRST_PATIENCE_NS);
        }
        if (now_ns >= thread->idle_from_ns && idle_is_blocked(thread)) {
            thread_files_rest(&thread->files);
            perf_forget_thread(thread);
            g_ptr_array_add(process->idle, g_ptr_array_steal_index_fast(process->active, i));
        }
    }
}
