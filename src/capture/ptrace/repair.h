/* Undoes what a stop did to a system call. The only repair is to restart the call unchanged,
 * since nothing else stays safe if wcprof dies in the middle. */
#pragma once

#include "capture/watch.h"

typedef enum {
    CALL_UNHARMED,  /* or repaired, with nothing more to do */
    CALL_RESTARTED, /* it must be left to finish, or each tick would send it back to its start */
    CALL_SHORT,     /* a transfer returned early; the stop did that if its descriptor blocks */
} RepairResult;

/* The thread is stopped, with these registers. */
RepairResult repair_call(const WatchedThread *thread, const RawRegisters *registers);
/* For CALL_SHORT, once the thread is running again. */
bool repair_was_cut_by_stop(const WatchedThread *thread, const Syscall *call);
