/* Uses a millisecond of a CPU, nearly all of it outside the kernel, and exits. */
#include "target.h"

static double used(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

FRAME void work_briefly(void)
{
    for (double until = used() + 1e-3; used() < until;)
        spin_until(now() + 20e-6);
}

int main(void)
{
    work_briefly();
}
