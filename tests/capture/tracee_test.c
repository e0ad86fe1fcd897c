#include "capture/ptrace/tracee.h"

#include "support/unit.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t tracer_tid;

static TraceeNews await_news(void)
{
    TraceeNews news;
    while (!tracee_poll(&news))
        usleep(100);
    return news;
}

static void *die_at_a_signal_stop(void *child)
{
    tracer_tid = gettid();
    tracee_interrupt(*(pid_t *)child, false);
    TraceeNews news = await_news();
    kill(news.tid, SIGUSR1);
    for (; news.kind != TRACEE_SIGNALLED; news = await_news())
        tracee_run_to_syscall(&news);
    return NULL;
}

static void a_signal_outlives_the_tracer_that_saw_it(void **state)
{
    (void)state;
    pid_t child = fork();
    if (!child) {
        alarm(10);
        _exit(pause());
    }
    pthread_t tracer;
    pthread_create(&tracer, NULL, die_at_a_signal_stop, &child);
    pthread_join(tracer, NULL);
    /* A join ends before the thread has let go of its tracee, whose stop a wait would take. */
    while (!tgkill(getpid(), tracer_tid, 0))
        usleep(100);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WTERMSIG(status), SIGUSR1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_signal_outlives_the_tracer_that_saw_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
