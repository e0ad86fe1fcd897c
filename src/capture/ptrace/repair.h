/* In the tracer: undoes what a stop did to a system call.
 * A call that made no progress is restarted, and followed to its end if starting over loses work,
 * so that it is not interrupted twice. A transfer that was cut is finished: the thread makes the
 * call again for the rest, and then gets its own registers back with the whole count.
 * A signal that the program catches still has its usual effect. */
#pragma once

#include "capture/ptrace/tracee.h"
#include "capture/ptrace/transfer.h"

typedef enum {
    REPAIR_NONE,
    REPAIR_RESTART,
    REPAIR_FOLLOW, /* a restart that is followed */
    REPAIR_FINISH,
} RepairKind;

typedef enum {
    PHASE_BEFORE_CALL,
    PHASE_IN_CALL,
    PHASE_BEFORE_TRAP,   /* a signal has disturbed a call that we follow */
    PHASE_BEFORE_SIGNAL, /* the call for the rest has raised one that the program must not get */
} RepairPhase;

typedef struct {
    RepairKind kind;
    bool is_impossible;
    bool was_disturbed; /* by a signal, so it has been restarted once more and is not followed */

    RepairPhase phase;
    bool renames_call;      /* from restart_syscall to its own, as the thread enters it */
    RawRegisters registers; /* as the program is to get them */
    Transfer transfer;
    TransferRest rest;
    int idle_attempts, added_signal;
    uint64_t queued_before, blocked; /* sets of signals */
} Repair;

/* Decides, and changes nothing yet. */
void repair_plan(Repair *repair, pid_t pid, const TraceeNews *stop, const RawRegisters *registers);
/* These two let the thread run, and return whether it is still traced. */
bool repair_begin(Repair *repair, const TraceeNews *stop);
bool repair_continue(Repair *repair, const TraceeNews *stop, const RawRegisters *registers);

/* Whether the thread's registers are not its own until the repair ends. */
static inline bool repair_needs_tracer(const Repair *repair)
{
    return repair->kind == REPAIR_FINISH;
}

/* Whether the tracer may exit now. Its exit would disturb a call that the thread is about to enter.
 */
static inline bool repair_can_be_left(const Repair *repair)
{
    return !repair_needs_tracer(repair) && repair->phase == PHASE_IN_CALL;
}
