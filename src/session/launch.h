/* A program that wcprof runs as its child. The program starts with the descriptors, signal mask,
 * dispositions and limits that wcprof had, and wcprof inherits its orphans, because Yama lets only
 * an ancestor read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int fd;                /* to the child, until it has been run */
    struct Tracer *tracer; /* its parent, where Yama demands that; else NULL */
    const char *program;
    bool exited;
    int wait_status;
} Launch;

/* Forks, before wcprof changes anything that a child would inherit. The child then waits, so that
 * its id is known while there is still time to refuse. */
bool launch_prepare(Launch *launch, char **argv, GError **error);
/* Returns once the exec is done, so that a setuid program is never traced into it. */
bool launch_run(Launch *launch, GError **error);

/* Reaps the program and its orphans if they have exited. */
void launch_reap(Launch *launch);
/* The signal that has stopped the program, or 0. */
int launch_stop_signal(const Launch *launch);
/* Ends a child that was never run, and the tracer. */
void launch_cancel(Launch *launch);
