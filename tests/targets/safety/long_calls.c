/* Calls that last for many ticks, and that a signal fails or sends back to their start: fallocate
 * on tmpfs before Linux 6.12, and loading a BPF program, which is never attached. */
#include "safety/thread_time.h"
#include "target.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

FRAME void allocate(void)
{
    int file = memfd_create("file", 0);
    CHECK(!fallocate(file, 0, 0, 64 << 20) && !close(file));
}

FRAME void verify_a_loop(void)
{
    const struct bpf_insn loop[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K},
        {.code = BPF_ALU64 | BPF_ADD, .imm = 1},
        {.code = BPF_JMP | BPF_JLT | BPF_K, .off = -2, .imm = 20000},
        {.code = BPF_JMP | BPF_EXIT},
    };
    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insns = (uintptr_t)loop;
    request.insn_cnt = sizeof loop / sizeof *loop;
    request.license = (uintptr_t) "";
    /* It takes privilege, and many containers forbid it. */
    CHECK(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request) >= 0 || errno == EPERM ||
          errno == ENOSYS);
}

int main(void)
{
    for (double end = thread_seconds() + 0.05; thread_seconds() < end;) {
        allocate();
        verify_a_loop();
    }
}
