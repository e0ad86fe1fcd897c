/* Two threads that wait at one place under different callers, and one that sleeps in two places. */
#include "target.h"

FRAME void await(void)
{
    for (;;)
        pause();
}

FRAME void *next_job(void *unused)
{
    await();
    return unused;
}

FRAME void *take_lock(void *unused)
{
    await();
    return unused;
}

FRAME void *tick(void *unused)
{
    for (;;) {
        usleep(60000);
        usleep(40000);
    }
    return unused;
}

int main(void)
{
    start_thread("worker-1", next_job, NULL);
    start_thread("worker-2", take_lock, NULL);
    start_thread("ticker", tick, NULL);
    say_ready();
    getchar();
}
