#include "capture/ptrace/watchdog.h"

#include "support/unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* It waits for ever in the middle of its work, while wcprof lives. */
static pid_t start_stuck_tracer(unsigned held, int transfers)
{
    pid_t pid = fork();
    if (!pid) {
        static Watchdog watchdog;
        int bell[2];
        watchdog.held = held;
        watchdog.transfers = transfers;
        alarm(20);
        if (!pipe(bell))
            watchdog_start(&watchdog, bell[0]);
        _exit(pause());
    }
    return pid;
}

static void a_stuck_tracer_ends_only_if_that_frees_a_thread_and_spoils_no_transfer(void **state)
{
    (void)state;
    pid_t others[] = {start_stuck_tracer(0, 0), start_stuck_tracer(1, 1)};
    int status;
    waitpid(start_stuck_tracer(1, 0), &status, 0);
    assert_int_equal(status, 0);
    usleep(300000);
    for (size_t i = 0; i < 2; i++) {
        kill(others[i], SIGKILL);
        waitpid(others[i], &status, 0);
        assert_true(WIFSIGNALED(status));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_tracer_ends_only_if_that_frees_a_thread_and_spoils_no_transfer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
