/* Children exit while their parent thread runs. SIGCHLD is left ignored, so neither that thread's
 * waits nor, given an argument, those of a second thread may fail. */
#include "target.h"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void wait_ms(int epoll, int ms)
{
    CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, ms) == 0);
}

static void *wait_for_ever(void *unused)
{
    wait_ms(epoll_create1(0), -1);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        start_thread("waiter", wait_for_ever, NULL);
    int epoll = epoll_create1(0);
    wait_ms(epoll, 20);
    /* Nothing warns of a thread's very first child, so that one outlives any stop. */
    if (!fork())
        _exit(usleep(100000));
    for (double end = now() + 0.7; now() < end;) {
        /* From glibc 2.41, fork blocks signals for a moment, which alone can wake the waiter. */
        if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
            _exit(0);
        for (double until = now() + 0.0003; now() < until;)
            wait_ms(epoll, 0);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}
