#include "capture/ptrace/tracee.h"

#include "arch/restart.h"
#include "base/clock.h"
#include "base/fd.h"
#include "procfs/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    MOST_PEEKED = 128, /* bytes; beyond that, opening a file is quicker */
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

void tracee_interrupt_again(pid_t tid)
{
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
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
        news->kind = (info.si_status & 0xff) == SIGTRAP ? TRACEE_TRAPPED : TRACEE_SUSPENDED;
    } else if (info.si_status == SYSCALL_STOP) {
        news->kind = TRACEE_AT_SYSCALL;
    } else {
        news->kind = TRACEE_SIGNALLED;
        news->signal = info.si_status;
    }
    return true;
}

bool tracee_await_news(int fd, int64_t timeout_ns)
{
    sigset_t mask;
    sigfillset(&mask);
    sigdelset(&mask, SIGCHLD);
    struct timespec timeout = timespec_from_ns(timeout_ns);
    return ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout_ns < 0 ? NULL : &timeout, &mask) > 0;
}

bool tracee_is_ours(pid_t tid)
{
    return !waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOWAIT | OF_THIS_TRACER);
}

int tracee_child_stop_signal(pid_t pid)
{
    siginfo_t info = {0};
    waitid(P_PID, pid, &info, WSTOPPED | WNOWAIT | OF_THIS_TRACER);
    return info.si_code == CLD_STOPPED ? info.si_status : 0;
}

bool tracee_read(pid_t tid, uint64_t address, void *words, size_t size)
{
    if (size > MOST_PEEKED) {
        g_auto(Fd) memory = proc_open(tid, tid, "mem", O_RDONLY);
        return pread(memory, words, size, (off_t)address) == (ssize_t)size;
    }
    errno = 0;
    for (size_t at = 0; at < size && !errno; at += sizeof(long)) {
        long word = ptrace(PTRACE_PEEKDATA, tid, address + at, 0);
        memcpy((char *)words + at, &word, sizeof word);
    }
    return !errno;
}

bool tracee_write(pid_t tid, uint64_t address, const void *words, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)words + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, tid, address + at, word))
            return false;
    }
    return true;
}

static bool request(pid_t tid, int what, uintptr_t address, void *data)
{
    return !ptrace(what, tid, address, data);
}

static bool find_call(pid_t tid, Syscall *call)
{
    g_autofree char *text = proc_read(tid, tid, "syscall", NULL);
    SyscallStat shown;
    if (!text || !proc_parse_syscall(text, &shown))
        return false;
    *call = shown.call;
    return true;
}

static StoppedThread reach(pid_t tid)
{
    return (StoppedThread){tid, request, tracee_read, find_call};
}

bool tracee_get_registers(pid_t tid, RawRegisters *registers)
{
    StoppedThread thread = reach(tid);
    return arch_get_registers(&thread, registers);
}

void tracee_set_registers(pid_t tid, const RawRegisters *registers)
{
    StoppedThread thread = reach(tid);
    arch_set_registers(&thread, registers);
}

bool tracee_is_native_call(pid_t tid, const RawRegisters *registers)
{
    StoppedThread thread = reach(tid);
    return arch_is_native_call(&thread, registers);
}

uint64_t tracee_swap_blocked(pid_t tid, uint64_t blocked)
{
    uint64_t before = 0;
    if (request(tid, PTRACE_GETSIGMASK, sizeof before, &before))
        request(tid, PTRACE_SETSIGMASK, sizeof blocked, &blocked);
    return before;
}

bool tracee_release(const TraceeNews *stop)
{
    return !ptrace(PTRACE_DETACH, stop->tid, 0, (long)stop->signal);
}

bool tracee_run_to_syscall(const TraceeNews *stop)
{
    return !ptrace(PTRACE_SYSCALL, stop->tid, 0, (long)stop->signal);
}
