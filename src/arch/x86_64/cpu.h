/* The constants and types that arch.h has for x86-64. */
#pragma once

enum {
    REGISTER_RESULT = 0, /* of a system call */
    REGISTER_SECOND_ARGUMENT = 4,
    REGISTER_FIRST_ARGUMENT = 5,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    /* rbx, rbp and r12 to r15 */
    CALLEE_SAVED_REGISTERS = 1 << 3 | 1 << REGISTER_FP | 0xf << 12,
    LINK_REGISTERS = 0, /* a call pushes its return address instead */
    RED_ZONE_SIZE = 128,
    CODE_ALIGNMENT = 1,
    ELF_MACHINE = EM_X86_64,
    POLL_CALL = SYS_poll,      /* the one that the C library's poll makes */
    SAMPLES_TELL_CALLS = true, /* whether a perf event shows that its thread is in a system call */
    GO_ARGUMENTS_OFFSET = 0,   /* from a function's SP to where its callee stores the first */
    GO_DEPTH_OFFSET = -8, /* from the goroutine that Go saves to call C, to its stack's depth */
};

typedef struct user_regs_struct RawRegisters;

static inline uint64_t arch_code_address(uint64_t word)
{
    return word;
}
