/* BUSY threads that spin and IDLE threads that never wake, until standard input ends.
 * Each line of input makes the thread "rare", otherwise idle, run for 30 ms. */
#include "target.h"

#include <semaphore.h>

static pthread_barrier_t started;
static sem_t burst_wanted;

FRAME void *spin(void *unused)
{
    pthread_barrier_wait(&started);
    spin_until(now() + 3600);
    return unused;
}

FRAME void *wait_for_ever(void *unused)
{
    pthread_barrier_wait(&started);
    pause();
    return unused;
}

FRAME void burst(void)
{
    spin_until(now() + 0.03);
}

FRAME void *burst_when_asked(void *unused)
{
    while (!sem_wait(&burst_wanted)) {
        burst();
        say_ready();
    }
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long busy = strtol(argv[1], NULL, 10), idle = strtol(argv[2], NULL, 10);
    pthread_barrier_init(&started, NULL, busy + idle + 1);
    sem_init(&burst_wanted, 0, 0);
    for (long i = 0; i < idle + busy; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s-%ld", i < idle ? "idle" : "busy", i);
        start_thread(name, i < idle ? wait_for_ever : spin, NULL);
    }
    if (idle)
        start_thread("rare", burst_when_asked, NULL);
    pthread_barrier_wait(&started);
    say_ready();
    while (getchar() != EOF)
        sem_post(&burst_wanted);
}
