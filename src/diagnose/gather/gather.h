/* Reads all that a dump is judged by. */
#pragma once

#include "diagnose/gather/activity.h"

typedef struct {
    Tracker *tracker; /* must outlive the evidence, and must not be followed meanwhile */
    Symbolizer *symbolizer;
    const ActivityLog *log;
    int64_t watched_ns;
    bool whole_machine; /* add what is in D state and could not be sampled, as kernel threads */
} EvidenceSources;

/* For when sampling has just ended. */
Evidence *evidence_gather(const EvidenceSources *sources);
