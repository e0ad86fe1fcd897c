#include "capture/ptrace/priority.h"

#include "capture/punctual.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

enum {
    LONGEST_RUN_US = 10000,
    ABOVE_SAMPLER = 2,
};

static volatile sig_atomic_t was_lost;

static void on_long_run(int signal)
{
    (void)signal;
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    was_lost = true;
}

static void become_real_time(void)
{
    /* Linux raises the soft limit each time that it is reached, and kills at the hard one. */
    if (!setrlimit(RLIMIT_RTTIME, &(struct rlimit){LONGEST_RUN_US, RLIM_INFINITY}))
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ABOVE_SAMPLER});
}

void priority_take(void)
{
    punctual_request(INT64_MAX);
    if (sched_getscheduler(0) != SCHED_OTHER)
        return; /* the user chose */
    sigaction(SIGXCPU, &(struct sigaction){.sa_handler = on_long_run, .sa_flags = SA_RESTART},
              NULL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGXCPU);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    become_real_time();
}

void priority_regain(void)
{
    if (was_lost) {
        was_lost = false;
        become_real_time();
    }
}
