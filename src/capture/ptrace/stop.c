#include "capture/ptrace/stop.h"

#include "arch/syscalls.h"
#include "capture/ptrace/exemption.h"
#include "capture/ptrace/hold.h"

enum {
    LEAVE_CALL_US = 30
};

bool stop_sample_running(WatchedThread *thread)
{
    if (hold_is_held(thread))
        return true;
    if (exemption_applies(thread)) {
        thread->blocked = NOT_BLOCKED;
        watch_send_marker(thread, STACK_NOT_STOPPED);
        return true;
    }
    /* It may have just woken at its timeout, and a restart would double the wait. */
    if (syscall_has(&thread->blocked.call, CALL_FAILS_AT_TIMEOUT))
        g_usleep(LEAVE_CALL_US);
    thread->stops.write_number = 0;
    thread->blocked = NOT_BLOCKED;
    hold_interrupt(thread, true);
    return true;
}

/* Under a filter, a stop would have to begin the timeout anew, and so at every tick. */
static bool may_resume(WatchedThread *thread)
{
    const Syscall *call = &thread->blocked.call;
    if (!syscall_has(call, CALL_RESUMES_AS_OTHER) || !call_has_timeout(call))
        return true;
    if (!thread->stops.has_filter) {
        g_autofree char *status = proc_read(thread->process->pid, thread->tid, "status", NULL);
        thread->stops.has_filter = proc_field_number(status, "Seccomp", 10) > 0;
    }
    return !thread->stops.has_filter;
}

static bool survives_stop(WatchedThread *thread)
{
    const Syscall *call = &thread->blocked.call;
    return thread->stat.state == STATE_SLEEPING &&
           ((syscall_has(call, CALL_SURVIVES_STOP) && may_resume(thread)) ||
            (syscall_has(call, CALL_SURVIVES_ON_PIPE) && thread->waits_on_pipe));
}

bool stop_sample_sleeping(WatchedThread *thread)
{
    const Watch *watch = thread->process->watch;
    if (watch->settings.stop != STOP_ALL || !watch->stops.tracer || hold_is_held(thread) ||
        !survives_stop(thread) || exemption_rules_out_repair(thread))
        return false;
    hold_interrupt(thread, false);
    return true;
}
