/* The processes that the user named or launched: who they are, and whether they still live. */
#pragma once

#include "session/launch.h"
#include "session/options.h"

typedef struct {
    GArray *pids;     /* of pid_t */
    GArray *stat_fds; /* one for each; they never pass to a process that reuses an id */
    bool launched;
    Launch launch;
    char *name, *command; /* of the first; printable */
} Targets;

/* Checks the processes of -p, or prepares the launch. Clear them whether or not it succeeds. */
bool targets_open(Targets *targets, const Options *options, GError **error);
void targets_clear(Targets *targets);

/* Runs the program to launch, if there is one. */
bool targets_start(Targets *targets, GError **error);
bool targets_have_exited(Targets *targets);
/* A descriptor that is readable once the first has exited; -1 before Linux 5.3. */
int targets_open_exit_fd(const Targets *targets);
