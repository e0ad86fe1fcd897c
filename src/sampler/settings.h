/* What to sample, and how. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Which threads may be stopped for a sample. */
typedef enum {
    STOP_RUNNING,
    STOP_ALL,
    STOP_NEVER,
} StopMode;

typedef struct {
    GArray *pids;  /* of pid_t */
    bool launched; /* the one process is wcprof's child, and its orphans come to wcprof */
    bool children, kernel;
    StopMode stop;
    int64_t period_ns;
} SamplerSettings;
