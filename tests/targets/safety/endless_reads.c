/* Large reads that a ptrace stop would shorten must come back whole, and must still finish. */
#include "safety/thread_time.h"
#include "target.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/uio.h>

int main(void)
{
    const ssize_t large = 4 << 20, huge = 128 << 20;
    char *buffer = mmap(NULL, huge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int zero = open("/dev/zero", O_RDONLY), urandom = open("/dev/urandom", O_RDONLY);
    for (double end = thread_seconds() + 0.15; thread_seconds() < end;) {
        struct iovec halves[] = {{buffer, large}, {buffer + large, large}};
        CHECK(read(zero, buffer, large) == large);
        CHECK(readv(zero, halves, 2) == 2 * large);
        CHECK(read(urandom, buffer, large) == large);
        CHECK(getrandom(buffer, large, 0) == large);
    }
    CHECK(read(zero, buffer, huge) == huge);

    /* Short of its own accord, since it runs into memory that cannot be written. */
    CHECK(!mprotect(buffer + large, 4096, PROT_NONE));
    for (double end = now() + 0.1; now() < end;)
        CHECK(read(zero, buffer, 2 * large) == large);

    /* Signals that it ignores come many times in one call. */
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGWINCH};
    CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){{0, 500000}, {0, 500000}}, NULL));
    CHECK(!mprotect(buffer + large, 4096, PROT_READ | PROT_WRITE));
    CHECK(read(zero, buffer, huge) == huge);
}
