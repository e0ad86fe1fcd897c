#include "arch/restart.h"

enum {
    SYSCALL_OPCODE = 0x050f,
    SYSCALL_SIZE = 2,
};

bool arch_is_native_call(const RawRegisters *raw, uint64_t code)
{
    return arch_is_native(raw) && code >> 48 == SYSCALL_OPCODE;
}

void arch_call_again(RawRegisters *raw, const Syscall *call)
{
    raw->rip -= SYSCALL_SIZE;
    raw->rax = call->number;
    raw->orig_rax = (uint64_t)NO_SYSCALL; /* or the kernel might move PC back once more */
    raw->rdi = call->args[0];
    raw->rsi = call->args[1];
    raw->rdx = call->args[2];
    raw->r10 = call->args[3];
    raw->r8 = call->args[4];
    raw->r9 = call->args[5];
}
