/* Puts a blocked thread's stack and the VM's account of it together, to say what it waits for. */
#pragma once

#include "runtimes/hotspot/libjvm.h"
#include "runtimes/hotspot/wait_copier.h"
#include "runtimes/runtime_wait.h"

typedef struct {
    unsigned signs;
    WaitCopy copy;
    /* With SIGN_CLASS_INIT, the words of the VM's frames, among which is the class. Else NULL. */
    GArray *words;
} BlockedThread;

/* The holder is looked for only if `thread`, its JavaThread, is not 0. */
RuntimeWait java_wait(const Vm *vm, const Libjvm *libjvm, const BlockedThread *blocked,
                      const Syscall *call, uint64_t thread);
