/* The `wait` label of a recording: what a blocked thread waits for, in few distinct words. */
#pragma once

#include "timeline/tracker.h"

typedef struct WaitLabeler WaitLabeler;

WaitLabeler *wait_labeler_new(Symbolizer *symbolizer);
void wait_labeler_free(WaitLabeler *labeler);
/* It gives out only so many distinct labels. This starts that count again. */
void wait_labeler_reset_limit(WaitLabeler *labeler);

/* Its context is a WaitLabeler. */
WaitNamer wait_label;
