#include "capture/ptrace/tracee.h"

#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
    OF_THIS_TRACER = WNOHANG | __WALL | __WNOTHREAD,
};

/* A signal handler has no other way to its thread's state. */
static _Thread_local sigjmp_buf *volatile way_out_of_seize;

static void on_news(int signal)
{
    (void)signal;
    if (way_out_of_seize)
        siglongjmp(*way_out_of_seize, 1);
}

void tracee_catch_news(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_news}, NULL);
}

static InterruptResult seize(pid_t tid)
{
    /* Without this option, a tracer's death at a system call stop would leave a fatal SIGTRAP. */
    return ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) ? INTERRUPT_FAILED : INTERRUPT_SENT;
}

/* A seize waits for an exec to end, an exec waits for us to reap the siblings that it killed, and
 * the seize restarts after any signal. So news of a tracee has to jump out of it. */
static InterruptResult seize_unless_news(pid_t tid)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    sigjmp_buf way_out;
    volatile InterruptResult result = INTERRUPT_POSTPONED;
    if (!sigsetjmp(way_out, 0)) {
        way_out_of_seize = &way_out;
        pthread_sigmask(SIG_UNBLOCK, &news, NULL);
        result = seize(tid);
    }
    way_out_of_seize = NULL;
    pthread_sigmask(SIG_BLOCK, &news, NULL);
    return result;
}

InterruptResult tracee_interrupt(pid_t tid, bool holding_others)
{
    InterruptResult result = holding_others ? seize_unless_news(tid) : seize(tid);
    /* The jump may have come just after a seize that worked. */
    if (result != INTERRUPT_FAILED && !ptrace(PTRACE_INTERRUPT, tid, 0, 0))
        return INTERRUPT_SENT;
    return result;
}

bool tracee_poll(TraceeNews *news)
{
    /* Only peek: once a stop is taken, our death would drop its signal. */
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | OF_THIS_TRACER) || !info.si_pid)
        return false;
    *news = (TraceeNews){.tid = info.si_pid};
    if (info.si_code != CLD_TRAPPED) {
        news->kind = TRACEE_DIED;
        return waitpid(info.si_pid, &news->wait_status, OF_THIS_TRACER) > 0;
    }
    if (info.si_status >> 8 == PTRACE_EVENT_STOP) {
        news->kind = TRACEE_TRAPPED;
    } else if (info.si_status == SYSCALL_STOP) {
        news->kind = TRACEE_AT_SYSCALL;
    } else {
        news->kind = TRACEE_SIGNALLED;
        news->signal = info.si_status;
    }
    return true;
}

bool tracee_is_ours(pid_t tid)
{
    return !waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOWAIT | OF_THIS_TRACER);
}

bool tracee_get_registers(pid_t tid, RawRegisters *registers)
{
    return !ptrace(PTRACE_GETREGS, tid, 0, registers);
}

void tracee_set_registers(pid_t tid, const RawRegisters *registers)
{
    ptrace(PTRACE_SETREGS, tid, 0, registers);
}

bool tracee_release(const TraceeNews *stop)
{
    return !ptrace(PTRACE_DETACH, stop->tid, 0, (long)stop->signal);
}

bool tracee_run_to_syscall(const TraceeNews *stop)
{
    return !ptrace(PTRACE_SYSCALL, stop->tid, 0, (long)stop->signal);
}
