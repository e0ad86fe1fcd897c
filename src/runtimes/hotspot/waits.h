/* Puts a blocked thread's stack and the VM's account of it together, to say what it waits for. */
#pragma once

#include "runtimes/hotspot/wait_copier.h"
#include "runtimes/runtime_wait.h"

/* `signs` are those of its stack. The holder is looked for only if `thread` is not 0. */
RuntimeWait java_wait(const Vm *vm, unsigned signs, const WaitCopy *copy, const Syscall *call,
                      uint64_t thread);
