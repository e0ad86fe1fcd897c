/* The constants and types that arch.h has for arm64. */
#pragma once

enum {
    REGISTER_RESULT = 0, /* of a system call */
    REGISTER_FIRST_ARGUMENT = 0,
    REGISTER_SECOND_ARGUMENT = 1,
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    CALLEE_SAVED_REGISTERS = 0x7ff << 19, /* x19 to x29 */
    LINK_REGISTERS = 1 << REGISTER_LINK,
    RED_ZONE_SIZE = 0,
    CODE_ALIGNMENT = 4,
    ELF_MACHINE = EM_AARCH64,
    POLL_CALL = SYS_ppoll,      /* the one that the C library's poll makes */
    SAMPLES_TELL_CALLS = false, /* whether a perf event shows that its thread is in a system call */
    GO_ARGUMENTS_OFFSET = 8,    /* from a function's SP to where its callee stores the first */
    GO_DEPTH_OFFSET = 8, /* from the goroutine that Go saves to call C, to its stack's depth */
};

/* The kernel's own set shows neither a thread's call nor its thread pointer. */
typedef struct {
    struct user_regs_struct user;
    uint64_t thread_pointer;
    Syscall call;
    int64_t result;
} RawRegisters;

static inline uint64_t arch_code_address(uint64_t word)
{
    register uint64_t link __asm__("x30") = word;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which does nothing on a CPU that signs none */
    return link;
}
