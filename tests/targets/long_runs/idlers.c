/* idlers COUNT: so many child processes wait until standard input ends. SIGUSR1 makes one of them
 * run for a while. */
#include "target.h"

#include <poll.h>
#include <signal.h>

__attribute__((noinline)) static void work(int signal)
{
    (void)signal;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        continue;
}

__attribute__((noinline)) static void idle(void)
{
    while (poll(&(struct pollfd){.events = POLLIN}, 1, -1) < 0)
        continue;
    _exit(0);
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, work);
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--)
        if (!fork())
            idle();
    puts("ready");
    fflush(stdout);
    idle();
}
