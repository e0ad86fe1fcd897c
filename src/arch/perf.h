/* A thread's user registers, as a perf event gives them. */
#pragma once

#include "arch/arch.h"

/* Those to ask for. Their values come in the order of these bits. */
uint64_t arch_perf_register_mask(void);
Registers arch_perf_registers(const uint64_t *values);
/* Whether a thread that is in the kernel came there by a system call, and not by a fault. */
bool arch_perf_is_in_syscall(const uint64_t *values);
