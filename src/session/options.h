/* What the user has asked for. */
#pragma once

#include "capture/settings.h"
#include "profile/labels.h"

#include <stdio.h>

typedef enum {
    COMMAND_RECORD,
    COMMAND_DUMP,
    COMMAND_TOP,
    COMMAND_REPORT,
    COMMAND_SERVE,
    COMMAND_COUNT,
} CommandKind;

enum {
    NO_DURATION = -1
};

/* Single strings point into argv and are NULL when not given. Lists are NULL-terminated. */
typedef struct {
    CommandKind command;
    bool help, version, quiet;
    bool args;                        /* command lines may be saved and shown */
    void (*say)(const char *message); /* tells the user of something slow */

    GArray *pids; /* of pid_t */
    Selection selection;
    char **program; /* the command to launch, or NULL */
    char **files;   /* the profiles to report on, or NULL */

    int rate_hz;
    int64_t duration_ns, delay_ns;
    bool paused, children, kernel;
    bool chose_children; /* with --children or --no-children */
    StopMode stop;
    Filter filter;
    char **debug_dirs;
    bool debuginfod, no_runtimes, goroutines;

    char **outputs; /* NULL for the default */
    const char *format;
    int64_t every_ns;
    int keep;

    bool json;
    int64_t window_ns; /* 0 for the default */
    const char *diff_base, *scale, *split_by, *sample_type;
    const char *listen, *token_file;
} Options;
