/* What differs between CPUs: registers and system calls. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
    NO_SYSCALL = -1
};

typedef struct {
    int number; /* NO_SYSCALL outside a call, as in a page fault */
    uint64_t args[6];
} Syscall;

/* Each defines the DWARF numbers of the registers, a stopped thread's RawRegisters, and
 * arch_code_address, which takes the signature off a return address. */
#if defined(__x86_64__)
#include "arch/x86_64/cpu.h"
#elif defined(__aarch64__)
#include "arch/aarch64/cpu.h"
#else
#error "wcprof supports only x86-64 and arm64"
#endif

/* One bit for each register. */
typedef uint64_t RegisterMask;

static inline RegisterMask register_bit(int number)
{
    return (RegisterMask)1 << number;
}

/* Those that may hold an address of the call chain. */
#define CODE_REGISTERS (register_bit(REGISTER_PC) | (RegisterMask)LINK_REGISTERS)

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

/* NULL for a number that this build does not know. */
const char *arch_syscall_name(int number);

/* The little that a blocked thread shows: SP, PC and the registers that hold a call's arguments. */
Registers arch_blocked_registers(const Syscall *call, uint64_t sp, uint64_t pc);
/* For a perf event of a thread in the kernel. Its PC does not tell, since many calls can share one
 * instruction. `lead_in` holds the eight bytes of code before PC, or 0. */
bool arch_is_in_call(const Registers *registers, uint64_t lead_in, const Syscall *call);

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
