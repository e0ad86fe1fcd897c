/* Sleeps for a while, then waits as long in D state: for a vfork child, which needs no disk. */
#include "target.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

FRAME void nap(void)
{
    usleep(200000);
}

FRAME int hold_parent(void *unused)
{
    usleep(300000);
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
