/* What the sampler and the tracer process tell each other, through memory that they share.
 * Neither ever waits for the other to read. */
#pragma once

#include "capture/library_check.h"
#include "capture/ptrace/walk.h"
#include "capture/ring.h"
#include "capture/stack_copy.h"
#include "procfs/proc.h"

#include <unistd.h>

typedef enum {
    REQUEST_STOP,
    REQUEST_DESCRIBE, /* a Description follows */
    REQUEST_FORGET,   /* the process has gone */
} RequestKind;

typedef struct {
    RequestKind kind;
    pid_t pid, tid;
    bool walks;     /* with libunwind, besides the copy */
    bool is_asleep; /* it is to be woken, if it is still in `last_call` at `last_sp` */
    bool is_quick;  /* it stopped at once the last time */
    int cpu;        /* where it last ran */
    int last_call;
    uint64_t last_sp; /* or 0 */
    CopyHints hints;
} Request;

/* All that the tracer knows of a process. The mappings follow it, and then the tables. */
typedef struct {
    size_t size; /* with those */
    bool is_new_program;
    uint64_t stack_start;
    CopyPlan plan;
    RuntimeCopier copier; /* if the plan has one */
    size_t mapping_count, table_count;
} Description;

typedef enum {
    REPORT_STOPPED,  /* with a snapshot */
    REPORT_BLOCKED,  /* the same, but it had blocked by then and was not stopped */
    REPORT_NO_STACK, /* it died, or its stack could not be copied */
    REPORT_REFUSED,  /* Linux would not let it be stopped */
    REPORT_RELEASED, /* follows a report that said `is_held` */
} ReportKind;

typedef struct {
    ReportKind kind;
    pid_t tid;
    bool is_held;       /* the tracer stays with it to the end of its call */
    bool is_finishing;  /* and that call is the rest of a transfer */
    bool is_unrepaired; /* the stop may have cut a call for good */
    bool was_disturbed; /* its call has had to start over, and is followed no more */
    int64_t finishing_ns;

    Snapshot snapshot; /* its pointers, and `walk`, lead to memory behind the report */
    const HeldWalk *walk;
    bool is_unfamiliar; /* its registers point outside the Description */
    SeenLibraries libraries;
    Syscall call;
    CopyHints hints;

    int64_t stopped_ns;
    int64_t held_ns; /* for how long the stop kept it from running */
    bool was_slow;   /* it had to queue for a CPU to stop */
    bool shared_cpu; /* with the tracer */
    SchedStat sched; /* while it was stopped; zeros if it stopped at once on another CPU */
} Report;

/* One side's queue, and the pipe that wakes it. */
typedef struct {
    Ring *ring;
    int bell[2];
    _Atomic bool wants_bell; /* the reader clears it, or the writer that rings */
} Inbox;

typedef struct {
    Inbox requests, reports;
    _Atomic bool is_halted; /* requests that still wait are not carried out */

    /* Of a program that the tracer has forked. */
    _Atomic pid_t program;
    _Atomic int program_status; /* -1 while it lives */
    _Atomic int program_stop_signal;
} Mailbox;

static inline void inbox_ring(Inbox *inbox)
{
    inbox->wants_bell = false;
    G_GNUC_UNUSED ssize_t ignored = write(inbox->bell[1], "", 1);
}

/* Takes the rings that have come, and waits if there are none. False if the writer has gone. */
static inline bool inbox_hear(Inbox *inbox)
{
    char rings[64];
    return read(inbox->bell[0], rings, sizeof rings) != 0;
}
