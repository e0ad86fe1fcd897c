#include "capture/tick.h"

#include "base/clock.h"
#include "capture/discovery.h"
#include "capture/idle.h"
#include "capture/newcomers.h"
#include "capture/perf/method.h"
#include "capture/ptrace/hold.h"
#include "capture/sample.h"
#include "procfs/listing.h"

static const int64_t SHORT_TICK_NS = NS_PER_MS / 2, BETWEEN_ORPHAN_SEARCHES_NS = 50 * NS_PER_MS;

static const int64_t LONGEST_WAIT_FOR_PLAN_NS = 100 * NS_PER_MS;

enum {
    MANY_THREADS = 64
};

static void between_threads(Watch *watch)
{
    hold_serve(watch);
    if (watch->punctuality.is_real_time && clock_now_ns() - watch->now_ns > SHORT_TICK_NS)
        punctual_set_urgent(&watch->punctuality, false);
    channel_flush(watch->channel);
    /* No time is being watched yet, so thousands of first stacks may wait for their reader. */
    for (int i = 0; watch->attaching && channel_is_half_full(watch->channel) && i < 100; i++) {
        g_usleep(100);
        hold_serve(watch);
    }
}

static void sample_thread(WatchedThread *thread)
{
    if (sample_state(thread))
        sample_stack(thread);
}

static void sample_threads(WatchedProcess *process, size_t first)
{
    for (size_t i = first; i < process->active->len; i++) {
        WatchedThread *thread = process->active->pdata[i];
        sample_thread(thread);
        /* Most threads of a crowd prove idle, and files close fastest while they are warm. */
        if (process->watch->attaching)
            thread_files_rest(&thread->files);
        between_threads(process->watch);
    }
}

/* Returns false if none has run, so that none can have come or gone. */
static bool sample_known_threads(WatchedProcess *process)
{
    int64_t cpu_ns = idle_read_clock(process);
    size_t active = process->active->len, passed_over = 0;
    for (size_t i = 0; i < active; i++) {
        if (idle_passes_over(process->active->pdata[i]))
            passed_over++;
        else
            sample_thread(process->active->pdata[i]);
        between_threads(process->watch);
    }
    idle_find_activity(process, cpu_ns);
    sample_threads(process, active);
    return !passed_over || passed_over < process->active->len;
}

static bool polls_children(const Watch *watch)
{
    return watch->settings.children && !perf_announces_changes(watch);
}

/* Only a thread that has run can have forked, or have left its children to a sibling. */
static void find_children(WatchedProcess *process)
{
    bool any_gone = false;
    for (size_t i = 0; i < process->active->len; i++)
        any_gone |= ((WatchedThread *)process->active->pdata[i])->gone;
    for (size_t i = 0; i < process->active->len; i++) {
        WatchedThread *thread = process->active->pdata[i];
        if (thread->ran || any_gone)
            discovery_adopt_children(process->watch, &thread->files);
    }
}

static void find_all_children(WatchedProcess *process)
{
    g_autoptr(GArray) children = proc_list_children(process->pid, 0);
    for (size_t i = 0; i < children->len; i++)
        discovery_adopt_child(process->watch, g_array_index(children, pid_t, i), false);
}

/* The reader can recognise a runtime while the threads are listed, and their stacks then need not
 * be copied twice. Returns whether that is worth waiting for. */
static bool ask_for_plan(WatchedProcess *process)
{
    Watch *watch = process->watch;
    if (watch->processes->len > 1 || proc_count_threads(process->pid) <= MANY_THREADS ||
        !proc_lives(process->pid, process->start_time))
        return false;
    WatchedThread *leader = discovery_find_thread(process, process->pid);
    bool is_asked = watch_read_stat(leader) && watch_sync_memory(leader);
    channel_flush(watch->channel);
    return is_asked;
}

static void follow_arrivals_and_exits(WatchedProcess *process)
{
    Watch *watch = process->watch;
    if (polls_children(watch))
        find_children(process);
    discovery_bury_threads(process);

    size_t known = process->active->len;
    bool is_new = !g_hash_table_size(process->threads);
    bool awaits_plan = is_new && watch->attaching && ask_for_plan(process);
    discovery_find_threads(process);
    if (process->active->len == known)
        return;
    /* The mappings may have been read before these threads had stacks. */
    process->memory.read_this_tick = false;
    if (awaits_plan) {
        channel_await_reader(watch->channel, clock_now_ns() + LONGEST_WAIT_FOR_PLAN_NS);
        idle_follow_plan(process);
    }
    sample_threads(process, known);
    /* Records tell only of the forks of processes that are already watched. */
    bool may_have_unknown_children =
        polls_children(watch) || (watch->settings.children && is_new && !process->forked_ns);
    for (size_t i = known; may_have_unknown_children && i < process->active->len; i++)
        discovery_adopt_children(watch, &((WatchedThread *)process->active->pdata[i])->files);
    discovery_bury_threads(process);
}

static void tick_process(WatchedProcess *process)
{
    /* Even its states can be out of reach, as in an exec that hangs. */
    if (memory_count_jams(&process->memory) >= MOST_JAMS)
        return;
    process->watch->in_hand = process;
    process->memory.read_this_tick = false;
    idle_follow_plan(process);
    if (process->watch->settings.children && perf_has_lost_records(process->watch))
        find_all_children(process);
    if (rest_passes_over(process))
        return;
    process->stated_thread_count = 0;
    process->has_sleeper = false;
    if (sample_known_threads(process))
        follow_arrivals_and_exits(process);
    lock_watch_tick(process);
    idle_retire_threads(process);
    /* A launched program is watched to its end, so let few samples be waiting by then. */
    const CopyPlan *plan = process->memory.code.plan;
    if (process->watch->settings.launched && plan && plan->copier && plan->copier->reads_live)
        channel_hurry(process->watch->channel);
    rest_consider(process);
}

static void start_tick(Watch *watch)
{
    watch->in_hand = NULL;
    watch->previous_ns = watch->now_ns;
    watch->now_ns = clock_now_ns();
    hold_serve(watch);
}

/* Those of a launched program come to wcprof. No record tells of one whose parent was never seen.
 */
static void find_orphans(Watch *watch)
{
    if (!watch->settings.launched || !watch->settings.children ||
        (!polls_children(watch) && watch->now_ns < watch->next_orphan_search_ns))
        return;
    watch->next_orphan_search_ns = watch->now_ns + BETWEEN_ORPHAN_SEARCHES_NS;
    discovery_adopt_children(watch, &watch->own_files);
}

void tick_take(Watch *watch)
{
    start_tick(watch);
    perf_start_tick(watch);
    find_orphans(watch);
    if (watch->newcomers)
        newcomers_adopt(watch->newcomers, watch);
    /* Children that are found on the way join the end of the list. */
    for (size_t i = 0; i < watch->processes->len; i++)
        tick_process(watch->processes->pdata[i]);
    discovery_bury_processes(watch);
}

static void sample_again(WatchedThread *thread)
{
    thread->process->watch->in_hand = thread->process;
    watch_read_sched(thread);
    sample_thread(thread);
}

static void send_last_count(WatchedThread *thread)
{
    if (!thread->announced)
        return;
    watch_read_sched(thread);
    cpu_time_send(thread);
}

void tick_finish(Watch *watch)
{
    start_tick(watch);
    if (watch->settings.is_brief)
        perf_hurry(watch, sample_again);
    perf_halt(watch);
    if (!watch->settings.duration_ns)
        return;
    for (size_t i = 0; i < watch->processes->len; i++)
        idle_find_last_activity(watch->processes->pdata[i]);
    watch_for_each_active(watch, send_last_count);
}
