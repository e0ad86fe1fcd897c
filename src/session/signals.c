#include "session/signals.h"

#include "base/fd.h"

#include <fcntl.h>
#include <string.h>
#include <sys/signalfd.h>

/* Real-time signals are taken too, and end wcprof as they would by default. */
static const struct {
    int number;
    SignalMeaning meaning;
} taken[] = {
    {SIGINT, SIGNAL_TO_END},        {SIGQUIT, SIGNAL_TO_END},      {SIGTERM, SIGNAL_TO_END},
    {SIGHUP, SIGNAL_TO_END},        {SIGABRT, SIGNAL_TO_END},      {SIGALRM, SIGNAL_TO_END},
    {SIGVTALRM, SIGNAL_TO_END},     {SIGPROF, SIGNAL_TO_END},      {SIGIO, SIGNAL_TO_END},
    {SIGPWR, SIGNAL_TO_END},        {SIGTSTP, SIGNAL_TO_STOP},     {SIGTTIN, SIGNAL_TO_STOP},
    {SIGTTOU, SIGNAL_TO_STOP},      {SIGUSR1, SIGNAL_FOR_COMMAND}, {SIGUSR2, SIGNAL_FOR_COMMAND},
    {SIGWINCH, SIGNAL_FOR_COMMAND}, {SIGCONT, SIGNAL_FOR_PROGRAM}, {SIGURG, SIGNAL_FOR_PROGRAM},
};

static bool is_ignored(int signal)
{
    struct sigaction action;
    return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

int signals_open(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        sigaddset(&signals, taken[i].number);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&signals, number);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    /* If it were ignored, the kernel would throw a launched program's exit status away. */
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&signals, SIGCHLD);
    /* A write then fails with an error, and the other outputs are still written. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return fd;
}

static SignalMeaning meaning_of(int number)
{
    /* Under nohup a hang-up is meant to change nothing. */
    if (number == SIGHUP && is_ignored(SIGHUP))
        return SIGNAL_FOR_PROGRAM;
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        if (taken[i].number == number)
            return taken[i].meaning;
    return SIGNAL_TO_END;
}

bool signals_next(int fd, Signal *signal)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    *signal = (Signal){(int)info.ssi_signo, meaning_of((int)info.ssi_signo), (pid_t)info.ssi_pid,
                       .is_queued = info.ssi_code == SI_QUEUE};
    memcpy(&signal->value, &info.ssi_ptr, sizeof signal->value);
    return true;
}

void signals_obey(int number)
{
    sigset_t one, before;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool signals_in_foreground(void)
{
    g_auto(Fd) terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}
