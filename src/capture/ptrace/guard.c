#include "capture/ptrace/guard.h"

#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum {
    /* Of CPU time. Work is abandoned at the second look that finds it, so a timer that simply runs
     * on costs a stop nothing. */
    LOOK_US = 100000,
    SIGNAL_STACK_SIZE = 64 << 10,
};

/* A signal handler has no other way to its thread's state. */
static _Thread_local sigjmp_buf *volatile way_out;
static _Thread_local volatile bool was_seen;

static void on_signal(int number)
{
    if (way_out && (number != SIGPROF || was_seen))
        siglongjmp(*way_out, 1);
    was_seen = true;
    if (number != SIGPROF) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void guard_init(void)
{
    static char stack[SIGNAL_STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF};
    struct sigaction action = {.sa_handler = on_signal,
                               .sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        sigaction(numbers[i], &action, NULL);
        sigaddset(&signals, numbers[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, LOOK_US}, {0, LOOK_US}}, NULL);
}

bool guard_run(void (*work)(void *context), void *context)
{
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        way_out = NULL;
        return false;
    }
    was_seen = false;
    way_out = &here;
    work(context);
    way_out = NULL;
    return true;
}
