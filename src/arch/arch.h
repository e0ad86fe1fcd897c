/* What differs between CPUs: registers and system calls. x86-64 is the only CPU so far. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

#ifndef __x86_64__
#error "wcprof supports only x86-64"
#endif

/* Registers have their DWARF numbers. */
enum {
    REGISTER_SECOND_ARGUMENT = 4,
    REGISTER_FIRST_ARGUMENT = 5,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
};

enum {
    RED_ZONE_SIZE = 128
};

enum {
    ELF_MACHINE = EM_X86_64
};

/* One bit for each register. */
typedef uint64_t RegisterMask;

static inline RegisterMask register_bit(int number)
{
    return (RegisterMask)1 << number;
}

/* A value that is not known is never invented. */
typedef struct {
    uint64_t value[REGISTER_COUNT];
    RegisterMask known;
} Registers;

static inline bool registers_know(const Registers *registers, int number)
{
    return registers->known >> number & 1;
}

static inline void registers_set(Registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= register_bit(number);
}

enum {
    NO_SYSCALL = -1
};

typedef struct {
    int number; /* NO_SYSCALL outside a call, as in a page fault */
    uint64_t args[6];
} Syscall;

/* NULL for a number that this build does not know. */
const char *arch_syscall_name(int number);

/* The little that a blocked thread shows: SP, PC and the registers that hold a call's arguments. */
Registers arch_blocked_registers(const Syscall *call, uint64_t sp, uint64_t pc);

/* A stopped thread's registers, as ptrace gives them. */
typedef struct user_regs_struct RawRegisters;

Registers arch_registers(const RawRegisters *raw);
bool arch_is_native(const RawRegisters *raw); /* false for 32-bit code */
uint64_t arch_thread_pointer(const RawRegisters *raw);
/* The call that the thread is returning from, if any, and its result. */
Syscall arch_syscall(const RawRegisters *raw);
int64_t arch_syscall_result(const RawRegisters *raw);
void arch_set_syscall_result(RawRegisters *raw, int64_t result);

/* Looks in a copy of the memory at `address` for the frame with which the kernel moved a thread
 * to its alternate signal stack. Returns the SP that it left behind, or 0. */
uint64_t arch_find_interrupted_sp(uint64_t address, const void *copy, size_t size);
