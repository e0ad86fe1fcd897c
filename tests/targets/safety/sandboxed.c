/* Waits briefly in calls that Linux would resume as restart_syscall, under a seccomp filter that
 * kills for any call that the program does not make itself. */
#include "target.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

FRAME void wait_for(long ns)
{
    const struct timespec time = {0, ns};
    CHECK(!nanosleep(&time, NULL));
    CHECK(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &time) < 0 && errno == ETIMEDOUT);
    CHECK(!poll(NULL, 0, (int)(ns / 1000000)));
}

int main(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(clock_nanosleep),
        ALLOW(clock_gettime),
        ALLOW(futex),
#ifdef SYS_poll
        ALLOW(poll),
#else
        ALLOW(ppoll),
#endif
        ALLOW(write),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    for (double end = now() + 0.4; now() < end;)
        wait_for(1000);
    wait_for(20000000);
    _exit(0);
}
