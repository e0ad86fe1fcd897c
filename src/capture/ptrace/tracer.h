/* The tracer process, as wcprof sees it. Only the tracer calls ptrace. However wcprof ends, the
 * tracer first sees the calls that it has disturbed to their end. It keeps none of wcprof's
 * descriptors, and has no exit signal, so that it is never taken for a program's child. */
#pragma once

#include "capture/ptrace/messages.h"

typedef struct Tracer {
    pid_t pid;
    Mailbox *mailbox;
    int cpu; /* the one to which it is bound, or -1 */
} Tracer;

/* The calling thread must be the only one. NULL, with errno set, if it cannot start. */
Tracer *tracer_start(void);
/* Leaves the tracer behind only if it has a call to finish. */
void tracer_end(Tracer *tracer);

/* Has the tracer take its requests, on the CPU of the calling thread. */
void tracer_wake(Tracer *tracer);

/* Whether Yama lets wcprof stop only the descendants of the tracer. */
bool tracer_must_be_ancestor(void);
/* Like fork, but the child's parent is a new tracer, which also inherits its orphans. */
pid_t tracer_fork(Tracer **tracer);
bool tracer_program_has_exited(const Tracer *tracer, int *wait_status);
/* The signal that has stopped that child, or 0. */
int tracer_program_stop_signal(const Tracer *tracer);
