/* Prints the number and value of each signal that it gets. With an argument, it first makes a
 * process group of its own. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (argc > 1)
        setpgid(0, 0);
    dprintf(STDOUT_FILENO, "ready\n");
    alarm(60);
    for (siginfo_t info;;) {
        if (sigwaitinfo(&all, &info) < 0)
            continue;
        if (info.si_code == SI_KERNEL)
            return 1;
        dprintf(STDOUT_FILENO, "%d %d\n", info.si_signo,
                info.si_code == SI_QUEUE ? info.si_int : 0);
    }
}
