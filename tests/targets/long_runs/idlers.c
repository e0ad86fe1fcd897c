/* idlers COUNT [WAKERS]: so many child processes wait until standard input ends, and so many more
 * wake ten times a second. SIGUSR1 makes one run for 0.1 s, and then wait elsewhere. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t was_asked;

static void on_signal(int signal)
{
    was_asked = signal;
}

__attribute__((noinline)) static void work(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        continue;
    _exit(read(STDIN_FILENO, &(char){0}, 1) < 0);
}

__attribute__((noinline)) static void idle(int timeout_ms)
{
    while (poll(&(struct pollfd){.events = POLLIN}, 1, timeout_ms) <= 0)
        if (was_asked)
            work();
    _exit(0);
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, on_signal);
    for (int word = 1; word < argc; word++)
        for (long count = strtol(argv[word], NULL, 10); count > 0; count--)
            if (!fork())
                idle(word == 1 ? -1 : 100);
    dprintf(STDOUT_FILENO, "ready\n");
    idle(-1);
}
