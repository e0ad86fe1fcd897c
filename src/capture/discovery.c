#include "capture/discovery.h"

#include "base/clock.h"
#include "capture/perf/method.h"
#include "capture/ptrace/hold.h"
#include "isolate/worker.h"
#include "procfs/listing.h"

static void free_thread(void *data)
{
    WatchedThread *thread = data;
    perf_forget_thread(thread);
    g_clear_pointer(&thread->brief_waits, brief_waits_free);
    thread_files_close(&thread->files);
    g_free(thread);
}

void discovery_free_process(void *data)
{
    WatchedProcess *process = data;
    g_ptr_array_unref(process->active);
    g_ptr_array_unref(process->idle);
    g_hash_table_unref(process->threads);
    lock_watch_clear(&process->locks);
    memory_destroy(&process->memory);
    g_clear_pointer(&process->quotas, quotas_unref);
    g_free(process);
}

static WatchedThread *add_thread(WatchedProcess *process, pid_t tid)
{
    WatchedThread *thread = g_new(WatchedThread, 1);
    *thread = (WatchedThread){
        .process = process,
        .tid = tid,
        .files = thread_files_new(process->pid, tid, process->watch->keep_fds_below),
        .found_ns = process->watch->now_ns,
        .ran = true,
        .blocked = {.running = true, .call.number = NO_SYSCALL},
    };
    watch_read_sched(thread);
    cpu_time_start(thread);
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    g_ptr_array_add(process->active, thread);
    return thread;
}

WatchedThread *discovery_find_thread(WatchedProcess *process, pid_t tid)
{
    WatchedThread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    if (!thread)
        thread = add_thread(process, tid);
    if (!thread->announced && (tid == process->pid || !watch_read_stat(thread)))
        watch_send_name(thread, process->name);
    return thread;
}

void discovery_rename(WatchedProcess *process, const char *name)
{
    watch_send_process_name(process, name);
    WatchedThread *leader = g_hash_table_lookup(process->threads, GINT_TO_POINTER(process->pid));
    if (leader && leader->announced)
        watch_send_name(leader, process->name);
}

/* It may be gone already, and is then buried with the next tick. */
static WatchedProcess *add_process(Watch *watch, pid_t pid, const char *name, uint64_t start_time)
{
    WatchedProcess *process = g_new(WatchedProcess, 1);
    *process = (WatchedProcess){
        .watch = watch,
        .pid = pid,
        .found_ns = clock_now_ns(),
        .start_time = start_time,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
        .active = g_ptr_array_new(),
        .idle = g_ptr_array_new(),
        .sweeps = {.percent = 20, .burst_ns = 100 * NS_PER_MS},
    };
    clock_getcpuclockid(pid, &process->cpu_clock);
    memory_init(&process->memory, pid, watch->channel, watch->keep_fds_below);
    g_ptr_array_add(watch->processes, process);
    g_hash_table_insert(watch->by_pid, GINT_TO_POINTER(pid), process);
    watch_send_process_name(process, name);
    return process;
}

void discovery_adopt(Watch *watch, pid_t pid)
{
    ThreadStat leader;
    if (g_hash_table_contains(watch->by_pid, GINT_TO_POINTER(pid)))
        return;
    if (!proc_read_stat(pid, pid, &leader)) {
        watch_note_absence(watch, pid, pid);
        return;
    }
    /* Only wcprof's helpers are its children and have no exit signal. */
    if (!proc_has_exited(&leader) && (leader.parent != watch->own_files.pid || leader.exit_signal))
        add_process(watch, pid, leader.name, leader.start_time);
}

void discovery_adopt_forked(WatchedProcess *parent, pid_t pid)
{
    Watch *watch = parent->watch;
    if (g_hash_table_contains(watch->by_pid, GINT_TO_POINTER(pid)) || pid == watch->own_files.tid)
        return;
    ThreadStat leader = {0};
    proc_read_stat(pid, pid, &leader);
    WatchedProcess *child = add_process(watch, pid, parent->name, leader.start_time);
    child->forked_ns = watch->now_ns;
    process_code_fork(&child->memory.code, &parent->memory.code);
}

void discovery_adopt_child(Watch *watch, pid_t child, bool of_wcprof)
{
    /* wcprof descends from a shell that it was asked to profile. */
    if (child != watch->own_files.pid && !(of_wcprof && worker_is_own(child)))
        discovery_adopt(watch, child);
}

void discovery_adopt_children(Watch *watch, ThreadFiles *files)
{
    g_autoptr(GArray) children = thread_read_children(files);
    for (size_t i = 0; i < children->len; i++)
        discovery_adopt_child(watch, g_array_index(children, pid_t, i), files == &watch->own_files);
}

static void bury_thread(WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    Watch *watch = process->watch;
    if (thread->owes_stack)
        watch_send_stack(thread, (StackEvent){.form = STACK_EXITING});
    if (thread->announced)
        channel_send(watch->channel,
                     &(Event){.kind = EVENT_THREAD_EXIT, .pid = process->pid, .tid = thread->tid});
    hold_forget_thread(thread);
    process->leader_exited |= thread->tid == process->pid;
    g_hash_table_remove(process->threads, GINT_TO_POINTER(thread->tid));
}

void discovery_bury_threads(WatchedProcess *process)
{
    for (size_t i = process->active->len; i-- > 0;) {
        WatchedThread *thread = process->active->pdata[i];
        if (thread->gone)
            bury_thread(g_ptr_array_steal_index_fast(process->active, i));
    }
}

static int known_count(const WatchedProcess *process)
{
    return (int)g_hash_table_size(process->threads) + process->leader_exited;
}

static void add_listed_threads(WatchedProcess *process, int skipped)
{
    g_autoptr(GArray) ids = proc_list_later_threads(process->pid, skipped);
    for (size_t i = 0; i < ids->len; i++) {
        pid_t tid = g_array_index(ids, pid_t, i);
        if (!g_hash_table_contains(process->threads, GINT_TO_POINTER(tid)) &&
            !(tid == process->pid && process->leader_exited))
            add_thread(process, tid);
    }
}

/* A thread that execs takes the place of a leader that had exited. */
static bool leader_is_back(const WatchedProcess *process)
{
    ThreadStat stat;
    return proc_read_stat(process->pid, process->pid, &stat) && !stat.dead;
}

void discovery_find_threads(WatchedProcess *process)
{
    if (process->leader_exited && leader_is_back(process))
        process->leader_exited = false;
    int known = known_count(process);
    int count =
        process->stated_thread_count == known && known ? known : proc_count_threads(process->pid);
    if (count == known || !proc_lives(process->pid, process->start_time))
        return;
    /* New threads are last in the list, unless known ones have left it unnoticed. */
    const int margin = 32;
    if (known > 2 * margin)
        add_listed_threads(process, known - margin);
    if (known_count(process) + margin / 2 < count || known <= 2 * margin ||
        process->watch->attaching)
        add_listed_threads(process, 0);
}

void discovery_bury_processes(Watch *watch)
{
    bool any_ended = false;
    for (size_t i = 0; i < watch->processes->len; i++) {
        WatchedProcess *process = watch->processes->pdata[i];
        process->has_ended =
            !g_hash_table_size(process->threads) && !proc_lives(process->pid, process->start_time);
        any_ended |= process->has_ended;
    }
    if (!any_ended)
        return;
    /* A process may fork and exit within one tick, and the record of that fork needs its parent. */
    perf_catch_up(watch);
    for (size_t i = watch->processes->len; i-- > 0;) {
        WatchedProcess *process = watch->processes->pdata[i];
        if (!process->has_ended)
            continue;
        channel_send(watch->channel, &(Event){.kind = EVENT_PROCESS_EXIT, .pid = process->pid});
        watch->in_hand = NULL;
        g_hash_table_remove(watch->by_pid, GINT_TO_POINTER(process->pid));
        g_ptr_array_remove_index_fast(watch->processes, i);
    }
}
