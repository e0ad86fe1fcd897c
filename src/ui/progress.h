/* One line on a terminal that shows a recording going on. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const char *command;
    RecordingFacts facts;
    int64_t duration_ns; /* that was asked for; negative if none */
    size_t thread_count;
    bool paused;
} ProgressLine;

/* These do nothing unless standard error is a terminal with wcprof in its foreground. */
void progress_show(const ProgressLine *line);
void progress_erase(void);
