#include "capture/ptrace/exemption.h"

#include "arch/restart.h"
#include "arch/syscalls.h"
#include "base/clock.h"

#include <signal.h>
#include <unistd.h>

/* A transfer that is being finished depends on the tracer's life, so that has to stay rare. */
enum {
    FINISHING_PERCENT = 10
};
static const int64_t FINISHING_BURST_NS = 200 * NS_PER_MS;
static const int64_t SPARED_NS = 10 * NS_PER_S;

static int64_t count_writes(const WatchedThread *thread)
{
    g_autofree char *io = proc_read(thread->process->pid, thread->tid, "io", NULL);
    return proc_field_number(io, "syscw", 10);
}

static void spare_for(WatchedThread *thread, int64_t ns)
{
    thread->stops.spared_until_ns = MAX(thread->stops.spared_until_ns, clock_now_ns() + ns);
}

void exemption_note_blocked(WatchedThread *thread)
{
    const Syscall *call = &thread->blocked.call;
    bool asleep = thread->stat.state == STATE_SLEEPING;
    thread->stops.write_number =
        asleep && syscall_has(call, CALL_COUNTED_AS_WRITE) ? count_writes(thread) + 1 : 0;
    if (asleep && call->number != NO_SYSCALL &&
        !syscall_has(call, CALL_SURVIVES_STOP | CALL_SURVIVES_ON_PIPE) &&
        !(thread->stat.blocked_signals & SIGNAL_BIT(SIGCHLD)))
        thread->process->stops.has_fragile_waiter = true;
    /* Such as a close on FUSE. */
    if (asleep && syscall_has(call, CALL_NEVER_RESTART))
        spare_for(thread, SPARED_NS);
}

bool exemption_is_in_same_write(const WatchedThread *thread)
{
    return thread->stops.write_number && count_writes(thread) + 1 == thread->stops.write_number;
}

/* A SIGCHLD that would be ignored is queued when the child's parent thread is traced, and then
 * wakes some other thread, whose call we cannot repair. A thread that had children a moment ago may
 * be forking the next one. */
static bool would_wake_sibling(WatchedThread *thread)
{
    const ThreadStat *stat = &thread->stat;
    if (!thread->process->stops.has_fragile_waiter || stat->thread_count == 1 ||
        (stat->caught_signals | stat->ignored_signals | stat->blocked_signals) &
            SIGNAL_BIT(SIGCHLD))
        return false;
    g_autoptr(GArray) children = thread_read_children(&thread->files);
    Watch *watch = thread->process->watch;
    if (children->len)
        thread->stops.forks_until_ns = watch->now_ns + NS_PER_S;
    if (watch->now_ns >= thread->stops.forks_until_ns)
        return false;
    watch_note(watch,
               "Thread %d is shown as [running] while it has children: if one exited during a "
               "stop, another thread's wait would fail. --stop=all takes that risk.",
               thread->tid);
    return true;
}

/* An exec of a setuid program keeps its privileges only if no unprivileged tracer is attached, and
 * nearly every exec comes soon after a fork. */
static bool would_lose_privileges(const WatchedThread *thread)
{
    return thread->tid == thread->process->pid && thread->sched.run_ns < 5 * NS_PER_MS &&
           geteuid() != 0;
}

/* Programs have an alternate signal stack in order to catch SIGSEGV. The handler of a fault never
 * returns to the end of a call, so only those of other signals matter. */
bool exemption_rules_out_repair(const WatchedThread *thread)
{
    const uint32_t faults = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                            SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT);
    const CopyPlan *plan = thread->process->memory.plan;
    uint32_t caught = thread->stat.caught_signals;
    return arch_forgets_calls && caught & SIGNAL_BIT(SIGSEGV) && caught & ~faults &&
           !(plan && plan->copier && plan->copier->has_no_signal_stack);
}

static bool cannot_be_repaired(const WatchedThread *thread)
{
    if (!exemption_rules_out_repair(thread))
        return false;
    watch_note(
        thread->process->watch,
        "Process %d may handle signals on a stack of their own, and on this CPU a stop could "
        "then spoil a call, so its running time is shown as [running]. Perf events need no "
        "stop; they take root or CAP_PERFMON.",
        thread->process->pid);
    return true;
}

static bool keeps_being_cut(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    const ThreadStops *stops = &thread->stops;
    if (watch->now_ns >= stops->spared_until_ns &&
        (!stops->finishing.percent || budget_allows(&stops->finishing, watch->now_ns)))
        return false;
    watch_note(watch,
               "Thread %d keeps making calls that a stop would cut short, so some of its running "
               "time is shown as [running]. Perf events need no stop; they take root or "
               "CAP_PERFMON.",
               thread->tid);
    return true;
}

void exemption_note_finished(WatchedThread *thread, int64_t finishing_ns)
{
    Budget *budget = &thread->stops.finishing;
    *budget = (Budget){FINISHING_PERCENT, FINISHING_BURST_NS, budget->paid_off_ns};
    /* One long transfer is no habit. */
    budget_spend(budget, thread->process->watch->now_ns,
                 MIN(finishing_ns, FINISHING_BURST_NS / 10));
}

/* Twice as long each time, so that the longest call gets to its end. */
void exemption_note_disturbed(WatchedThread *thread)
{
    thread->stops.last_spared_ns = MAX(2 * thread->stops.last_spared_ns, NS_PER_S);
    spare_for(thread, thread->stops.last_spared_ns);
}

void exemption_note_unrepaired(WatchedThread *thread)
{
    thread->stops.spared_until_ns = INT64_MAX;
}

bool exemption_applies(WatchedThread *thread)
{
    const SamplerSettings *settings = &thread->process->watch->settings;
    const CopyPlan *plan = thread->process->memory.plan;
    const char *name = plan && plan->names_threads ? NULL : thread->stat.name;
    /* An io_uring worker never leaves the kernel. */
    if (settings->stop == STOP_NEVER || thread->stat.flags & THREAD_IO_WORKER ||
        !settings->wants_running(settings->context, thread->tid, name))
        return true;
    return cannot_be_repaired(thread) || keeps_being_cut(thread) ||
           (settings->stop != STOP_ALL &&
            (would_lose_privileges(thread) || would_wake_sibling(thread)));
}
