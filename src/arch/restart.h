/* Makes a stopped thread enter a system call again. */
#pragma once

#include "arch/arch.h"

/* `code` is the word of memory that ends at the thread's PC. False if the call came through the
 * entry for 32-bit code, whose numbers and arguments are others. */
bool arch_is_native_call(const RawRegisters *raw, uint64_t code);

/* `raw` is of a thread that is returning from a call. It goes back to make `call` there instead. */
void arch_call_again(RawRegisters *raw, const Syscall *call);
