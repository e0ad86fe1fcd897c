#include "capture/idle.h"

#include "capture/tick.h"
#include "capture/watch_setup.h"
#include "procfs/listing.h"
#include "support/unit.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A child whose threads all block, but for one that answers each byte of a pipe. */
typedef struct {
    pid_t pid;
    int asks[2], answers[2];
    Watch watch;
    WatchedProcess *process;
    uint8_t buffer[COPY_BUFFER_SIZE];
} Subject;

static void *block(void *unused)
{
    pause();
    return unused;
}

static void *answer(void *data)
{
    const Subject *subject = data;
    for (char byte;
         read(subject->asks[0], &byte, 1) == 1 && write(subject->answers[1], &byte, 1) == 1;)
        continue;
    return NULL;
}

static void ask(const Subject *subject)
{
    char byte = 0;
    assert_true(write(subject->asks[1], &byte, 1) == 1 && read(subject->answers[0], &byte, 1) == 1);
}

static bool is_in_its_wait(pid_t pid, pid_t tid)
{
    g_autofree char *text = proc_read(pid, tid, "syscall", NULL);
    SyscallStat blocked;
    return proc_parse_syscall(text, &blocked) &&
           (blocked.call.number == SYS_pause || blocked.call.number == SYS_read);
}

static bool wants_any(G_GNUC_UNUSED const void *context, G_GNUC_UNUSED pid_t tid,
                      G_GNUC_UNUSED const char *name)
{
    return true;
}

static Subject *start(int blocked_threads)
{
    Subject *subject = g_new0(Subject, 1);
    assert_true(!pipe(subject->asks) && !pipe(subject->answers));
    if (!(subject->pid = fork())) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_t thread;
        for (int i = 1; i < blocked_threads; i++)
            pthread_create(&thread, NULL, block, NULL);
        pthread_create(&thread, NULL, answer, subject);
        block(NULL);
    }
    ask(subject);
    g_autoptr(GArray) tids = proc_list_threads(subject->pid);
    for (size_t i = 0; i < tids->len; i++)
        while (!is_in_its_wait(subject->pid, g_array_index(tids, pid_t, i)))
            g_usleep(1000);
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(pids, subject->pid);
    watch_open(&subject->watch, &(SamplerSettings){pids, .stop = STOP_NEVER, .period_ns = NS_PER_MS,
                                                   .wants_running = wants_any});
    subject->watch.buffer = subject->buffer;
    subject->process = subject->watch.processes->pdata[0];
    return subject;
}

static void finish(Subject *subject)
{
    watch_close(&subject->watch);
    kill(subject->pid, SIGKILL);
    waitpid(subject->pid, NULL, 0);
    g_free(subject);
}

static void tick(Subject *subject)
{
    g_usleep(1000);
    tick_take(&subject->watch);
    while (channel_receive(subject->watch.channel))
        continue;
}

static void tick_until_idle(Subject *subject, unsigned count)
{
    for (int ticks = 0; subject->process->idle->len != count; ticks++) {
        assert_true(ticks < 20000);
        tick(subject);
    }
}

static void of_many_threads_only_one_that_has_run_is_read_at_each_tick(G_GNUC_UNUSED void **state)
{
    Subject *subject = start(40);
    tick_until_idle(subject, 41);
    ask(subject);
    tick_until_idle(subject, 40);
    const WatchedThread *active = subject->process->active->pdata[0];
    assert_true(active->sched.times_run >= 2);
    /* Having been taken for idle once, it is not again soon. */
    for (int i = 0; i < 100; i++)
        tick(subject);
    assert_int_equal(subject->process->active->len, 1);
    finish(subject);
}

static void few_threads_are_all_read_at_each_tick(G_GNUC_UNUSED void **state)
{
    Subject *subject = start(3);
    for (int i = 0; i < 100; i++)
        tick(subject);
    assert_int_equal(subject->process->active->len, 4);
    finish(subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(of_many_threads_only_one_that_has_run_is_read_at_each_tick),
        cmocka_unit_test(few_threads_are_all_read_at_each_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
