/* Sleeps, and then waits in D state: for a vfork child, which needs no disk. Each of the two begins
 * with "ready", and lasts until a line of input. */
#include "target.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

static void await_line(void)
{
    say_ready();
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
}

FRAME void nap(void)
{
    await_line();
}

FRAME int hold_parent(void *unused)
{
    await_line();
    return unused != NULL;
}

FRAME void wait_for_child(void)
{
    static char stack[1 << 16];
    CHECK(clone(hold_parent, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL) > 0);
    wait(NULL);
}

int main(void)
{
    nap();
    wait_for_child();
}
