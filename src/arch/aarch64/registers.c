#include "arch/arch.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

enum {
    RUNS_32_BIT_CODE = 0x10 /* in pstate */
};

Registers arch_blocked_registers(const Syscall *call, uint64_t sp, uint64_t pc)
{
    Registers registers = {0};
    for (size_t i = 0; call->number != NO_SYSCALL && i < G_N_ELEMENTS(call->args); i++)
        registers_set(&registers, (int)i, call->args[i]);
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    return registers;
}

bool arch_is_in_call(const Registers *registers, G_GNUC_UNUSED uint64_t lead_in,
                     const Syscall *call)
{
    enum {
        NUMBER_REGISTER = 8
    };
    return (int)registers->value[NUMBER_REGISTER] == call->number;
}

Registers arch_registers(const RawRegisters *raw)
{
    Registers registers = {.known = register_bit(REGISTER_COUNT) - 1};
    memcpy(registers.value, &raw->user, sizeof registers.value); /* x0 to x30, SP and PC */
    return registers;
}

bool arch_is_native(const RawRegisters *raw)
{
    return !(raw->user.pstate & RUNS_32_BIT_CODE);
}

uint64_t arch_thread_pointer(const RawRegisters *raw)
{
    return raw->thread_pointer;
}

Syscall arch_syscall(const RawRegisters *raw)
{
    return raw->call;
}

int64_t arch_syscall_result(const RawRegisters *raw)
{
    return raw->result;
}

void arch_set_syscall_result(RawRegisters *raw, int64_t result)
{
    raw->result = result;
}

static uint64_t word_at(const void *copy, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)copy + offset, sizeof word);
    return word;
}

/* The kernel's ucontext lies on a 16-byte boundary, and its vector registers begin with a mark. */
uint64_t arch_find_interrupted_sp(uint64_t address, const void *copy, size_t size)
{
    const size_t mark = offsetof(ucontext_t, uc_mcontext.__reserved);
    for (size_t at = -address % 16; at + mark + sizeof(uint64_t) <= size; at += 16) {
        if ((uint32_t)word_at(copy, at + mark) != FPSIMD_MAGIC)
            continue;
        uint64_t base = word_at(copy, at + offsetof(ucontext_t, uc_stack.ss_sp));
        uint64_t length = word_at(copy, at + offsetof(ucontext_t, uc_stack.ss_size));
        uint64_t sp = word_at(copy, at + offsetof(ucontext_t, uc_mcontext.sp));
        if (address + at - base < length && sp - base >= length)
            return sp;
    }
    return 0;
}
