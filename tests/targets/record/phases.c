/* Runs in two functions, sleeps and waits in D state by turns, in a cycle of CYCLE seconds for
 * TOTAL seconds, then prints the share that it measured of each function and each state. */
#include "target.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* On a CPU, or waiting for one. */
static double runnable_time(void)
{
    struct timespec used;
    double queued = queued_time();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9 + queued;
}

FRAME void compute(double until)
{
    spin_until(until);
}

FRAME void crunch(double until)
{
    spin_until(until);
}

static int sleep_until(void *until)
{
    double seconds = *(double *)until;
    struct timespec time = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

FRAME void rest(double until)
{
    sleep_until(&until);
}

/* The parent of a vfork is in D state. */
FRAME void await_child(double until)
{
    static _Alignas(16) char stack[1 << 16];
    CHECK(clone(sleep_until, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &until) > 0);
}

/* On arm64, the caller of clone can be proved only if it was not called through a pointer. */
FRAME void stall(double until)
{
    await_child(until);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const struct {
        void (*run)(double until);
        double ends_at;
    } phases[] = {{compute, 0.15}, {crunch, 0.4}, {stall, 0.65}, {rest, 1}};
    double cycle = strtod(argv[1], NULL), total = strtod(argv[2], NULL);
    double wall[4] = {0}, blocked[4] = {0};
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_TIMERSLACK, 1);

    double start = now(), last = start, last_runnable = runnable_time();
    for (int round = 0; round * cycle < total; round++) {
        for (int i = 0; i < 4; i++) {
            double entered = now(); /* measuring takes a point of a short cycle, outside them all */
            phases[i].run(start + (round + phases[i].ends_at) * cycle);
            double time = now(), runnable = runnable_time();
            wall[i] += time - entered;
            blocked[i] += time - last - (runnable - last_runnable);
            last = time;
            last_runnable = runnable;
        }
    }
    total = last - start;
    printf("{\"compute\": %f, \"crunch\": %f, \"stall\": %f, \"rest\": %f, ", wall[0] / total,
           wall[1] / total, wall[2] / total, wall[3] / total);
    printf("\"running\": %f, \"uninterruptible\": %f, \"sleeping\": %f, \"seconds\": %f}\n",
           1 - (blocked[2] + blocked[3]) / total, blocked[2] / total, blocked[3] / total, total);
}
