/* A hard target, chosen by name. Each says "ready" and goes on until it is killed. */
#include "target.h"

#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char **arguments;

FRAME void *work_briefly(void *unused)
{
    spin_until(now() + 0.0001);
    return unused;
}

FRAME void *work_for_ever(void *unused)
{
    spin_until(now() + 3600);
    return unused;
}

static void short_threads(void)
{
    for (;;) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            threads[i] = start_thread("brief", work_briefly, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static void start_spinners(void)
{
    for (int i = 0; i < 3; i++)
        start_thread("spinner", work_for_ever, NULL);
}

/* Each new image writes a dot, to show that it gets on. */
static void *exec_again(void *unused)
{
    spin_until(now() + 0.004);
    CHECK(write(STDOUT_FILENO, ".", 1) == 1);
    CHECK(!execl(arguments[0], arguments[0], arguments[1], "again", NULL));
    return unused;
}

static void exec_from_leader(void)
{
    start_spinners();
    exec_again(NULL);
}

static void exec_from_thread(void)
{
    start_spinners();
    start_thread("execer", exec_again, NULL);
    work_for_ever(NULL);
}

static void exec_after_leader_exits(void)
{
    start_thread("execer", exec_again, NULL);
    syscall(SYS_exit, 0);
}

static void leader_exits(void)
{
    start_thread("survivor", work_for_ever, NULL);
    syscall(SYS_exit, 0);
}

static void *exit_soon(void *unused)
{
    spin_until(now() + 0.003);
    _exit(7);
    return unused;
}

static void exits_from_thread(void)
{
    for (int status;;) {
        if (!fork()) {
            start_spinners();
            start_thread("exiter", exit_soon, NULL);
            work_for_ever(NULL);
        }
        CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 7);
        CHECK(write(STDOUT_FILENO, ".", 1) == 1);
    }
}

static void spawn_storm(void)
{
    static char name[] = "/bin/true";
    for (int status;;) {
        CHECK(!posix_spawn(&(pid_t){0}, name, NULL, NULL, (char *[]){name, NULL}, environ));
        CHECK(wait(&status) > 0 && status == 0);
        if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
            _exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
}

static int never_return(void *unused)
{
    (void)unused;
    return pause();
}

/* The parent of a vfork is in D state. */
FRAME void stuck(void)
{
    static _Alignas(16) char stack[1 << 16];
    clone(never_return, stack + sizeof stack, CLONE_VM | CLONE_VFORK, NULL);
}

int main(int argc, char **argv)
{
#define MODE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        MODE(short_threads),    MODE(exec_from_leader),
        MODE(exec_from_thread), MODE(exec_after_leader_exits),
        MODE(leader_exits),     MODE(exits_from_thread),
        MODE(spawn_storm),      MODE(stuck),
    };
    arguments = argv;
    if (argc == 2)
        say_ready();
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name))
            modes[i].run();
    return 1;
}
