/* What restart_syscall stands for. */
#pragma once

#include "arch/syscalls.h"

/* After a stop or a signal, a timed wait goes on as restart_syscall, with its arguments as they
 * were. Returns the number of the first call, going by where the kernel waits; else `number`. */
int call_before_restart(const Syscall *call, const char *wchan);
