#include "arch/arch.h"
#include "arch/syscalls.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

enum {
    RDX = 1,
    RSI = 4,
    RDI = 5,
    R8 = 8,
    R9 = 9,
    R10 = 10,
    CODE_SEGMENT_64 = 0x33,
};

Registers arch_blocked_registers(const Syscall *call, uint64_t sp, uint64_t pc)
{
    static const int argument_registers[] = {RDI, RSI, RDX, R10, R8, R9};
    Registers registers = {0};
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    if (call->number != NO_SYSCALL)
        for (size_t i = 0; i < G_N_ELEMENTS(argument_registers); i++)
            registers_set(&registers, argument_registers[i], call->args[i]);
    return registers;
}

/* By `mov $number, %eax` or `xor %eax, %eax`, right before the two bytes of `syscall`. */
static bool sets_number(uint64_t lead_in, int number)
{
    return (lead_in << 16) >> 24 == ((uint64_t)number << 8 | 0xb8) ||
           (!number && (uint16_t)(lead_in >> 32) == 0xc031);
}

/* The number is gone, and the later arguments of most calls are leftovers. The first three tell
 * calls apart, except for a read and a write of one buffer. */
bool arch_is_in_call(const Registers *registers, uint64_t lead_in, const Syscall *call)
{
    const uint64_t *value = registers->value;
    CallForm form = syscall_info(call->number)->form;
    return value[RDI] == call->args[0] && value[RSI] == call->args[1] &&
           value[RDX] == call->args[2] &&
           ((form != FORM_READ && form != FORM_WRITE) || sets_number(lead_in, call->number));
}

Registers arch_registers(const RawRegisters *raw)
{
    return (Registers){
        .value = {raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi, raw->rbp, raw->rsp,
                  raw->r8, raw->r9, raw->r10, raw->r11, raw->r12, raw->r13, raw->r14, raw->r15,
                  raw->rip},
        .known = (1U << REGISTER_COUNT) - 1,
    };
}

bool arch_is_native(const RawRegisters *raw)
{
    return raw->cs == CODE_SEGMENT_64;
}

uint64_t arch_thread_pointer(const RawRegisters *raw)
{
    return raw->fs_base;
}

Syscall arch_syscall(const RawRegisters *raw)
{
    return (Syscall){
        .number = MAX((int)raw->orig_rax, NO_SYSCALL),
        .args = {raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9},
    };
}

int64_t arch_syscall_result(const RawRegisters *raw)
{
    return (int64_t)raw->rax;
}

void arch_set_syscall_result(RawRegisters *raw, int64_t result)
{
    raw->rax = (uint64_t)result;
}

/* The start of the ucontext that the kernel pushes for a handler, on a 16-byte boundary. */
typedef struct {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
} SignalContext;

uint64_t arch_find_interrupted_sp(uint64_t address, const void *copy, size_t size)
{
    /* The kernel always sets UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS, and may set UC_FP_XSTATE.
     */
    const uint64_t usual_flags = 7;
    for (size_t at = -address % 16; at + sizeof(SignalContext) <= size; at += 16) {
        SignalContext context;
        memcpy(&context.flags, (const char *)copy + at, sizeof context.flags);
        if ((context.flags | 1) != usual_flags)
            continue;
        memcpy(&context, (const char *)copy + at, sizeof context);
        uint64_t base = (uint64_t)context.stack.ss_sp;
        uint64_t sp = (uint64_t)context.machine.gregs[REG_RSP];
        if (!context.link && (uint16_t)context.machine.gregs[REG_CSGSFS] == CODE_SEGMENT_64 &&
            address + at - base < context.stack.ss_size && sp - base >= context.stack.ss_size)
            return sp;
    }
    return 0;
}
