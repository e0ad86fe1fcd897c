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
    /* One last look, as close to the interrupt as can be. */
    if (watch_locate(thread) && !thread->blocked.running)
        return false;
    if (!hold_interrupt(thread) && watch_read_stat(thread)) {
        watch_note(thread->process->watch,
                   "Thread %d could not be stopped, so its running time is shown as [running]. A "
                   "debugger may be attached to it.",
                   thread->tid);
        watch_send_marker(thread, STACK_NOT_STOPPED);
    }
    return true;
}

static bool survives_stop(const WatchedThread *thread)
{
    const Syscall *call = &thread->blocked.call;
    return thread->stat.state == STATE_SLEEPING &&
           (syscall_has(call, CALL_SURVIVES_STOP) ||
            (syscall_has(call, CALL_SURVIVES_ON_PIPE) && thread->waits_on_pipe));
}

bool stop_sample_sleeping(WatchedThread *thread)
{
    return thread->process->watch->settings.stop == STOP_ALL && !hold_is_held(thread) &&
           survives_stop(thread) && hold_interrupt(thread);
}
