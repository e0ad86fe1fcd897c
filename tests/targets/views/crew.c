/* One thread that spins, one that reads a pipe, two with odd names, and a pool of idle ones.
 * Argument: the size of the pool. Runs until a signal; SIGUSR1 makes it exit with status 7. */
#include "target.h"

#include <signal.h>

FRAME void *crunch(void *unused)
{
    for (volatile unsigned long turns = 0;; turns++)
        continue;
    return unused;
}

FRAME void *await_order(void *unused)
{
    int ends[2];
    char order;
    CHECK(pipe(ends) == 0);
    CHECK(read(ends[0], &order, 1) == 1);
    return unused;
}

FRAME void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    sigset_t end;
    sigemptyset(&end);
    sigaddset(&end, SIGUSR1);
    sigprocmask(SIG_BLOCK, &end, NULL);

    start_thread("reader", await_order, NULL);
    start_thread("\033]0;owned\007\033[2J", rest, NULL);
    start_thread("日本語", rest, NULL);
    for (long i = 0; i < (argc > 1 ? strtol(argv[1], NULL, 10) : 0); i++) {
        char name[32];
        snprintf(name, sizeof name, "pool-%ld", i);
        start_thread(name, rest, NULL);
    }
    start_thread("spinner", crunch, NULL);
    say_ready();
    int signal;
    sigwait(&end, &signal);
    return 7;
}
