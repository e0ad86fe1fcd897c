/* Waits briefly in calls that Linux would resume as restart_syscall, under a seccomp filter that
 * kills for any call that the program does not make itself, and for a splice with other flags. */
#include "target.h"

#include <fcntl.h>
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

FRAME void empty_a_pipe(const int ends[2], int sink)
{
    static char bytes[60000];
    CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
    CHECK(splice(ends[0], NULL, sink, NULL, 1 << 20, 0) == sizeof bytes);
}

int main(void)
{
    int ends[2], sink = open("/dev/null", O_WRONLY);
    CHECK(!pipe(ends));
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
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_splice, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    for (double end = now() + 0.4; now() < end;)
        wait_for(1000);
    wait_for(20000000);
    for (double end = now() + 0.1; now() < end;)
        empty_a_pipe(ends, sink);
    _exit(0);
}
