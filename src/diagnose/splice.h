/* sendfile, splice and tee have two descriptors, and may be blocked on either. */
#pragma once

#include "arch/arch.h"
#include "procfs/kernel_place.h"

typedef struct {
    int descriptor;
    bool writing;
} SpliceEnd;

/* `source` and `sink` are the descriptors' links. */
bool splice_waits_to_write(const KernelPlace *place, const char *source, const char *sink);
SpliceEnd splice_awaited_end(pid_t pid, pid_t tid, const Syscall *call);
