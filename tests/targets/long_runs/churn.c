/* A server that gives each request a new thread, and every fourth a child process too.
 * Its argument is the length of a request in microseconds. */
#include "target.h"

#include <spawn.h>
#include <sys/wait.h>

enum {
    AT_ONCE = 8
};

static useconds_t request_us;

FRAME void run_helper(void)
{
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%f", request_us / 1e6);
    pid_t child;
    CHECK(posix_spawn(&child, "/bin/sleep", NULL, NULL, (char *[]){seconds, seconds, NULL},
                      environ) == 0);
    CHECK(waitpid(child, NULL, 0) == child);
}

FRAME void *handle_request(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "request-%u", (unsigned)(uintptr_t)number % 10000000);
    pthread_setname_np(pthread_self(), name);
    spin_until(now() + request_us / 50e6);
    if ((uintptr_t)number % 4)
        usleep(request_us);
    else
        run_helper();
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    request_us = strtoul(argv[1], NULL, 10);
    pthread_t threads[AT_ONCE];
    say_ready();
    for (uintptr_t number = 0;; number++) {
        pthread_t *thread = &threads[number % AT_ONCE];
        if (number >= AT_ONCE)
            CHECK(pthread_join(*thread, NULL) == 0);
        CHECK(pthread_create(thread, NULL, handle_request, (void *)number) == 0);
    }
}
