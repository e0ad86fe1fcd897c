#include "session/signals.h"

#include "base/fd.h"

#include <fcntl.h>
#include <sys/signalfd.h>

static const struct {
    int number;
    SignalMeaning meaning;
} taken[] = {
    {SIGINT, SIGNAL_TO_END},        {SIGQUIT, SIGNAL_TO_END},      {SIGTERM, SIGNAL_TO_END},
    {SIGHUP, SIGNAL_TO_END},        {SIGTSTP, SIGNAL_TO_STOP},     {SIGTTIN, SIGNAL_TO_STOP},
    {SIGTTOU, SIGNAL_TO_STOP},      {SIGUSR1, SIGNAL_FOR_COMMAND}, {SIGUSR2, SIGNAL_FOR_COMMAND},
    {SIGWINCH, SIGNAL_FOR_COMMAND},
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
    /* Under nohup a hang-up is meant to change nothing. */
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        if (taken[i].number != SIGHUP || !is_ignored(SIGHUP))
            sigaddset(&signals, taken[i].number);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&signals, SIGCHLD); /* the sampler's */
    /* A write then fails with an error, and the other outputs are still written. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return fd;
}

/* The terminal signals a whole process group, except that a hang-up goes to the session's leader
 * alone. A member of our group is taken to have signalled all of it, as an editor does to suspend.
 */
static bool reached_group(const struct signalfd_siginfo *info, SignalMeaning meaning)
{
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo != SIGHUP || getsid(0) != getpid();
    return meaning == SIGNAL_TO_STOP && getpgid((pid_t)info->ssi_pid) == getpgrp();
}

bool signals_next(int fd, Signal *signal)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        if (taken[i].number == (int)info.ssi_signo)
            *signal =
                (Signal){taken[i].number, taken[i].meaning, reached_group(&info, taken[i].meaning)};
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
