/* What to sample, and how. */
#pragma once

#include "procfs/selection.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Which threads may be stopped for a sample. */
typedef enum {
    STOP_AUTO, /* none that perf events serve, else as STOP_RUNNING */
    STOP_RUNNING,
    STOP_ALL,
    STOP_NEVER,
} StopMode;

typedef struct {
    GArray *pids;          /* of pid_t */
    Selection selection;   /* if set, newcomers that match are watched too; borrowed */
    bool launched;         /* the one process is wcprof's child, and its orphans come to wcprof */
    struct Tracer *tracer; /* borrowed, if it had to be the launched program's parent; else NULL */
    bool children, kernel;
    bool is_brief; /* what counts is each thread's last stack, as in a dump */
    StopMode stop;
    int64_t period_ns;
    int64_t duration_ns; /* of watched time; 0 takes one look, and INT64_MAX has no end */
    /* Whether a running thread's stack is of any use; called on the sampler thread. Its name is
     * NULL if only a runtime knows it. */
    bool (*wants_running)(const void *context, pid_t tid, const char *name);
    const void *context;
} SamplerSettings;
