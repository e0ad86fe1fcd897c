#include "sampler/idle.h"

#include "base/clock.h"
#include "sampler/census.h"

enum {
    FEW_THREADS = 16, /* so few are all read at each tick */
    AUDITED_PER_TICK = 2,
};

/* How long a thread stays active after it ran: at first, and once it has been taken for idle. */
static const int64_t FIRST_PATIENCE_NS = 30 * NS_PER_MS, LONG_PATIENCE_NS = 60 * NS_PER_S;

static void activate(WatchedProcess *process, size_t index)
{
    WatchedThread *thread = g_ptr_array_steal_index_fast(process->idle, index);
    thread->ran = true;
    g_ptr_array_add(process->active, thread);
}

static void check_idle_thread(WatchedProcess *process, size_t index)
{
    WatchedThread *thread = process->idle->pdata[index];
    int64_t before_ns = thread->sched.run_ns;
    if (!watch_read_sched(thread))
        return;
    activate(process, index);
    if (process->watch->attaching)
        return;
    thread->patience_ns = LONG_PATIENCE_NS;
    Event event = {EVENT_UNSEEN_RUN, process->pid, thread->tid,
                   .unseen_run_ns = thread->sched.run_ns - before_ns};
    if (event.unseen_run_ns > 0)
        channel_send(process->watch->channel, &event);
}

static void sweep(WatchedProcess *process)
{
    int64_t began_ns = clock_now_ns();
    for (size_t i = process->idle->len; i-- > 0;)
        check_idle_thread(process, i);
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
            census_adopt_children(process->watch, &thread->files);
        if (!watch_read_stat(thread) || thread->stat.state != thread->state) {
            /* The other threads are likely to have changed with it. */
            while (process->idle->len)
                activate(process, 0);
            return;
        }
        thread_files_rest(&thread->files);
    }
}

void idle_find_activity(WatchedProcess *process)
{
    Watch *watch = process->watch;
    /* The clock is read first: what threads run meanwhile can then only hide time, until the next
     * tick, and never makes some up. */
    int64_t cpu_ns = process->idle->len ? clock_read_ns(process->cpu_clock) : 0;
    for (size_t i = 0; i < process->active->len; i++) {
        WatchedThread *thread = process->active->pdata[i];
        thread->ran = watch_read_sched(thread);
    }
    if (!process->idle->len)
        return;

    bool unexplained = cpu_ns - process->known_run_ns > process->unexplained_ns;
    if (watch->attaching || cpu_ns < 0 ||
        (unexplained && budget_allows(&process->sweeps, watch->now_ns))) {
        sweep(process);
        /* What remains was used by threads that have exited. */
        process->unexplained_ns = MAX(process->unexplained_ns, cpu_ns - process->known_run_ns);
    } else if (watch->now_ns >= process->next_audit_ns) {
        process->next_audit_ns = watch->now_ns + 100 * NS_PER_MS;
        audit(process);
    }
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
        if (now_ns >= thread->idle_from_ns && thread->parked && !thread->hold &&
            thread->state != STATE_RUNNING) {
            thread_files_rest(&thread->files);
            g_ptr_array_add(process->idle, g_ptr_array_steal_index_fast(process->active, i));
        }
    }
}
