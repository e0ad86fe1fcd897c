/* The processes that the user named, chose or launched, and whether they still live. */
#pragma once

#include "session/inherited.h"
#include "session/launch.h"
#include "session/options.h"
#include "session/signal_relay.h"

typedef struct {
    GArray *pids;        /* of pid_t; those of the start, and never empty */
    GArray *start_times; /* of uint64_t; they tell each from a later process with its id */
    size_t exited;       /* so many of the first are known to have exited */
    bool is_selection;   /* others may come, so they never all exit */
    bool launched;
    Launch launch;
    SignalRelay relay;
    Inherited inherited;
    char *name, *command; /* printable */
    char **notes;         /* sentences on processes that were left out, or NULL */
} Targets;

/* Checks the processes, or prepares the launch. Clear them whether or not it succeeds. */
bool targets_open(Targets *targets, const Options *options, GError **error);
void targets_clear(Targets *targets);

/* Runs the program to launch, if there is one, and leaves wcprof's streams to it. */
bool targets_start(Targets *targets, bool keeps_stdout, GError **error);
bool targets_have_exited(Targets *targets);
/* A descriptor that is readable once the first has exited; -1 before Linux 5.3. */
int targets_open_exit_fd(const Targets *targets);
