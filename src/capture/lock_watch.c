#include "capture/lock_watch.h"

#include "arch/lock_layout.h"
#include "base/clock.h"
#include "capture/perf/method.h"
#include "procfs/namespace_ids.h"

#include <unistd.h>

enum {
    READS_PERCENT = 10,
    READS_BURST_MS = 20,
};

static uint64_t runtime_lock(WatchedThread *thread, const Snapshot *snapshot)
{
    Memory *memory = &thread->process->memory;
    const RuntimeCopier *copier = memory->plan ? memory->plan->copier : NULL;
    if (!copier || !copier->awaited_lock)
        return 0;
    memory_open(memory);
    CopySource source = {memory->fd, thread->tid, thread->hints.thread_pointer,
                         &thread->hints.for_runtime, .snapshot = snapshot};
    uint64_t lock = copier->awaited_lock(copier->layout, &source, &thread->blocked.call);
    memory_rest(memory);
    return lock;
}

uint64_t lock_watch_note_stack(WatchedThread *thread, const StackEvent *stack)
{
    ThreadLocks *own = &thread->locks;
    own->lock = 0;
    if (thread->state != STATE_SLEEPING || stack->form != STACK_COPIED)
        return 0;
    FutexCall call = futex_call_from(&thread->blocked.call);
    own->lock = runtime_lock(thread, &stack->snapshot);
    own->is_runtime_lock = own->lock;
    if (!own->lock && futex_may_be_lock(&call))
        own->lock = call.address;
    if (!own->lock)
        return 0;

    ProcessLocks *locks = &thread->process->locks;
    if (!locks->waiters)
        *locks = (ProcessLocks){g_hash_table_new(NULL, NULL),
                                .reads = {READS_PERCENT, .burst_ns = READS_BURST_MS * NS_PER_MS}};
    g_hash_table_add(locks->waiters, GINT_TO_POINTER(thread->tid));
    locks->has_new_waiter = true;
    return own->lock;
}

/* Its id in the waiter's PID namespace, or 0. */
static pid_t read_owner(const WatchedThread *waiter)
{
    const Memory *memory = &waiter->process->memory;
    const RuntimeCopier *copier = memory->plan->copier;
    if (waiter->locks.is_runtime_lock)
        return copier ? copier->lock_holder(copier->layout, memory->fd, waiter->locks.lock,
                                            &waiter->hints.for_runtime)
                      : 0;
    uint32_t words[WORDS_AROUND_FUTEX] = {0};
    FutexCall call = futex_call_from(&waiter->blocked.call);
    call.word = words + WORDS_BEFORE_FUTEX;
    call.in_libc = true;
    /* The page before may not be mapped. */
    size_t before = MIN(WORDS_BEFORE_FUTEX, call.address % getpagesize() / sizeof *words);
    ssize_t got = pread(memory->fd, words + WORDS_BEFORE_FUTEX - before,
                        (WORDS_AROUND_FUTEX - WORDS_BEFORE_FUTEX + before) * sizeof *words,
                        (off_t)(call.address - before * sizeof *words));
    return got > 0 ? lock_layout_decode(&call).owner : 0;
}

static WatchedThread *find_thread(const WatchedProcess *process, pid_t inner_tid)
{
    if (!process->memory.image || process->memory.image->inner_pid == process->pid)
        return g_hash_table_lookup(process->threads, GINT_TO_POINTER(inner_tid));
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (WatchedThread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
        if (!thread->locks.inner_tid)
            thread->locks.inner_tid = proc_read_inner_id(process->pid, thread->tid);
        if (thread->locks.inner_tid == inner_tid)
            return thread;
    }
    return NULL;
}

static bool maps_file(const Maps *maps, const Mapping *file)
{
    for (size_t i = 0; maps && i < maps->count; i++)
        if (maps->mappings[i].inode == file->inode && maps->mappings[i].device == file->device)
            return true;
    return false;
}

static WatchedThread *find_holder(const WatchedThread *waiter, pid_t owner)
{
    const WatchedProcess *process = waiter->process;
    WatchedThread *holder = find_thread(process, owner);
    const Mapping *mapping = holder ? NULL : maps_find(process->memory.maps, waiter->locks.lock);
    const GPtrArray *processes = process->watch->processes;
    for (size_t i = 0; mapping && mapping->shared && !holder && i < processes->len; i++) {
        const WatchedProcess *other = processes->pdata[i];
        holder = find_thread(other, owner);
        holder = holder && maps_file(other->memory.maps, mapping) ? holder : NULL;
    }
    return holder;
}

static bool is_still_parked(WatchedThread *thread)
{
    SchedStat now;
    return thread->parked && thread_read_schedstat(&thread->files, &now) &&
           now.times_run == thread->sched.times_run && now.run_ns == thread->sched.run_ns;
}

/* The holder's stack must be of this moment. A stack from the last tick, or the next sample that
 * perf events happen to take, would be from outside the lock as often as not. */
static void send_holder(WatchedThread *waiter)
{
    pid_t owner = read_owner(waiter);
    WatchedThread *holder = owner > 0 ? find_holder(waiter, owner) : NULL;
    HolderEvent event = {.lock = waiter->locks.lock};
    if (holder && holder->announced && !holder->gone) {
        event.pid = holder->process->pid;
        event.tid = holder->tid;
        bool has_moved = !holder->owes_stack && !is_still_parked(holder);
        event.awaits_stack = holder->owes_stack || (has_moved && perf_sample_at_once(holder));
        /* A stop of a running thread was just now. One that has woken since is somewhere else. */
        bool was_stopped = holder->state == STATE_RUNNING && !holder->is_sampled;
        if (has_moved && !event.awaits_stack && !was_stopped)
            return;
    }
    watch_send(waiter, (Event){EVENT_HOLDER, .holder = event});
}

static void send_holder_within_budget(WatchedThread *waiter)
{
    WatchedProcess *process = waiter->process;
    if (!budget_allows(&process->locks.reads, process->watch->now_ns)) {
        process->locks.has_new_waiter = true; /* so that a later tick gets to it */
        return;
    }
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    send_holder(waiter);
    budget_spend(&process->locks.reads, process->watch->now_ns,
                 clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}

/* A lock changes hands only if some thread runs, though that may be in another process. */
static bool may_have_changed(const WatchedProcess *process)
{
    bool changed = process->locks.has_new_waiter || process->watch->processes->len > 1;
    for (size_t i = 0; !changed && i < process->active->len; i++) {
        const WatchedThread *thread = process->active->pdata[i];
        changed = thread->ran || thread->state == STATE_RUNNING;
    }
    return changed;
}

bool lock_watch_needs_ticks(const WatchedProcess *process)
{
    GHashTable *waiters = process->locks.waiters;
    return waiters && g_hash_table_size(waiters) && process->memory.maps &&
           may_have_changed(process);
}

void lock_watch_tick(WatchedProcess *process)
{
    ProcessLocks *locks = &process->locks;
    if (!lock_watch_needs_ticks(process) || !budget_allows(&locks->reads, process->watch->now_ns))
        return;
    locks->has_new_waiter = false;
    g_autoptr(GHashTable) done = g_hash_table_new(g_int64_hash, g_int64_equal);
    memory_open(&process->memory);
    GHashTableIter each;
    g_hash_table_iter_init(&each, locks->waiters);
    for (void *tid; g_hash_table_iter_next(&each, &tid, NULL);) {
        WatchedThread *waiter = g_hash_table_lookup(process->threads, tid);
        if (!waiter || !waiter->locks.lock || waiter->state != STATE_SLEEPING || waiter->owes_stack)
            g_hash_table_iter_remove(&each);
        else if (g_hash_table_add(done, &waiter->locks.lock))
            send_holder_within_budget(waiter);
    }
    memory_rest(&process->memory);
}

void lock_watch_clear(ProcessLocks *locks)
{
    g_clear_pointer(&locks->waiters, g_hash_table_unref);
}
