#include "arch/restart.h"

#include <sys/ptrace.h>

enum {
    SYSCALL_OPCODE = 0x050f,
    SYSCALL_SIZE = 2,
};

const bool arch_forgets_calls = false;

bool arch_get_registers(const StoppedThread *thread, RawRegisters *raw)
{
    return thread->request(thread->tid, PTRACE_GETREGS, 0, raw);
}

void arch_set_registers(const StoppedThread *thread, const RawRegisters *raw)
{
    RawRegisters copy = *raw;
    thread->request(thread->tid, PTRACE_SETREGS, 0, &copy);
}

bool arch_is_native_call(const StoppedThread *thread, const RawRegisters *raw)
{
    uint64_t code;
    return arch_is_native(raw) &&
           thread->read(thread->tid, raw->rip - sizeof code, &code, sizeof code) &&
           code >> 48 == SYSCALL_OPCODE;
}

void arch_set_syscall_number(RawRegisters *raw, int number)
{
    raw->orig_rax = number;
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
