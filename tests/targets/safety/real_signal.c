/* A signal with a handler must still interrupt a wait, however it falls among the samples. */
#include "target.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>

static void on_alarm(int signal)
{
    (void)signal;
}

int main(void)
{
    sigset_t none, alarm;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    int epoll = epoll_create1(0);
    for (double end = now() + 0.5; now() < end;) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5}, NULL);
        CHECK(epoll_pwait(epoll, &(struct epoll_event){0}, 1, 10000, &none) < 0 && errno == EINTR);
    }
}
