#include "capture/watch.h"

#include "capture/perf/calm.h"
#include "capture/perf/method.h"
#include "capture/perf/run_counter.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

void watch_for_each_active(Watch *watch, void (*visit)(WatchedThread *thread))
{
    for (size_t i = 0; i < watch->processes->len; i++) {
        WatchedProcess *process = watch->processes->pdata[i];
        watch->in_hand = process;
        for (size_t j = 0; j < process->active->len && process->memory.jams < MOST_JAMS; j++)
            visit(process->active->pdata[j]);
    }
}

void watch_send(WatchedThread *thread, Event event)
{
    event.pid = thread->process->pid;
    event.tid = thread->tid;
    if (!channel_send(thread->process->watch->channel, &event))
        thread->parked = false; /* so that the next tick tries again */
}

void watch_send_process_name(WatchedProcess *process, const char *name)
{
    Event event = {.kind = EVENT_PROCESS, .pid = process->pid};
    g_strlcpy(event.name, name, sizeof event.name);
    g_strlcpy(process->name, name, sizeof process->name);
    channel_send(process->watch->channel, &event);
}

void watch_send_name(WatchedThread *thread, const char *name)
{
    if (thread->tid == thread->process->pid && strcmp(name, thread->process->name) != 0)
        watch_send_process_name(thread->process, name);
    if (thread->announced && !strcmp(name, thread->stat.name))
        return;
    Event event = {.kind = EVENT_THREAD};
    g_strlcpy(event.name, name, sizeof event.name);
    g_strlcpy(thread->stat.name, name, sizeof thread->stat.name);
    thread->announced = true;
    watch_send(thread, event);
}

void watch_send_state(WatchedThread *thread, StateEvent state)
{
    state.sched = thread->sched;
    state.cpu = thread->stat.cpu;
    thread->is_sampled = state.is_sampled;
    thread->state = state.state;
    thread->owes_stack = !state.is_sampled && (thread->owes_stack || !state.keeps_stack);
    watch_send(thread, (Event){EVENT_STATE, .state = state});
}

void watch_send_stack(WatchedThread *thread, StackEvent stack)
{
    thread->owes_stack = false;
    stack.lock = lock_watch_note_stack(thread, &stack);
    if (thread->state == STATE_RUNNING)
        perf_note_stop(thread, stack.form);
    process_code_announce(&thread->process->memory.code);
    watch_send(thread, (Event){EVENT_STACK, .stack = stack});
}

void watch_send_sample(WatchedThread *thread, StackEvent sample)
{
    if (sample.finality != PROVISIONAL)
        brief_waits_note(thread->brief_waits, STATE_RUNNING, &sample, NULL);
    watch_send(thread, (Event){EVENT_SAMPLE, .stack = sample});
}

void watch_note(Watch *watch, const char *format, ...)
{
    if (!g_hash_table_add(watch->notes, (char *)format))
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    channel_send(watch->channel, &(Event){EVENT_NOTE, .note = note});
}

bool watch_note_absence(Watch *watch, pid_t pid, pid_t tid)
{
    Absence absence = proc_absence(pid, tid);
    if (absence == ABSENCE_HIDDEN)
        watch_note(watch,
                   "Process %d, and any like it, is missing: /proc is mounted with hidepid, which "
                   "hides what wcprof may not trace. Run wcprof with sudo.",
                   pid);
    if (absence == ABSENCE_UNKNOWN)
        watch_note(watch,
                   "Some threads are missing or were seen late, since reading /proc failed: %s.",
                   g_strerror(errno));
    return absence != ABSENCE_UNKNOWN;
}

void watch_name_call(WatchedThread *thread, Syscall *call, uint64_t pc)
{
    if (call->number != SYS_restart_syscall) {
        thread->last_call = call->number;
        thread->last_call_pc = pc;
    } else if (pc == thread->last_call_pc) {
        call->number = thread->last_call;
    }
}

bool watch_read_sched(WatchedThread *thread)
{
    SchedStat before = thread->sched;
    run_counter_mark(thread);
    bool readable = thread_read_schedstat(&thread->files, &thread->sched);
    thread->process->known_run_ns += thread->sched.run_ns - before.run_ns;
    calm_note_switches(thread->process->watch, thread->sched.times_run - before.times_run);
    if (readable && thread->sched.times_run && thread->sched.times_run == before.times_run &&
        thread->sched.run_ns == before.run_ns)
        return false;
    thread->parked = thread->still_runnable = false;
    return true;
}

bool watch_read_stat(WatchedThread *thread)
{
    ThreadStat stat;
    if (!thread_read_stat(&thread->files, &stat)) {
        thread->gone =
            watch_note_absence(thread->process->watch, thread->process->pid, thread->tid);
        return false;
    }
    /* A thread that execs takes over its leader's start time along with the id. */
    uint64_t start_time =
        thread->tid == thread->process->pid ? thread->process->start_time : thread->stat.start_time;
    if (stat.dead || (start_time && stat.start_time != start_time)) {
        thread->gone = true;
        return false;
    }
    /* Code that is newly mapped cannot run without a page fault. */
    if (stat.faults != thread->stat.faults && !perf_announces_changes(thread->process->watch))
        thread->process->memory.maybe_stale = true;
    watch_send_name(thread, stat.name);
    thread->stat = stat;
    thread->stat_read_ns = thread->process->watch->now_ns;
    thread->process->stated_thread_count = stat.thread_count;
    thread->process->has_sleeper = stat.state == STATE_SLEEPING;
    return true;
}

bool watch_sync_memory(WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    return memory_sync(&process->memory, thread->tid, &thread->stat,
                       perf_announces_changes(process->watch));
}

bool watch_locate(WatchedThread *thread)
{
    SyscallStat *blocked = &thread->blocked;
    if (proc_is_32_bit(&thread->stat) || !thread_read_syscall(&thread->files, blocked)) {
        *blocked = NOT_BLOCKED;
        return false;
    }
    if (!blocked->running)
        watch_name_call(thread, &blocked->call, blocked->pc);
    return true;
}

void watch_send_marker(WatchedThread *thread, StackForm form)
{
    watch_send_stack(thread, (StackEvent){.form = form});
}
