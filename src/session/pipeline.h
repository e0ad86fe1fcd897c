/* The sampler, and what turns its events into spans: built, started, halted and drained together.
 * Nothing here waits long for a sampler that is stuck behind its target. Private to the session. */
#pragma once

#include "capture/sampler.h"
#include "diagnose/wait_label.h"
#include "session/cpu_share.h"
#include "session/targets.h"

typedef struct {
    Symbolizer *symbolizer;
    WaitLabeler *labeler;
    Tracker *tracker;
    Sampler *sampler;
    CpuShare cpu_share;

    bool has_ended;
    bool is_wanted; /* it has been started, and not halted since */
    int64_t duration_ns;
    int64_t watched_ns, sampling_since_ns; /* our own reckoning, in case the sampler gets stuck */
    int64_t progress, progressed_ns;
} Pipeline;

/* Refuses sampling and symbol options that cannot work here. */
bool pipeline_check_options(const Options *options, GError **error);
/* It starts out halted. The options and targets must outlive it. */
void pipeline_init(Pipeline *pipeline, const Options *options, const Targets *targets);
void pipeline_clear(Pipeline *pipeline);

void pipeline_start(Pipeline *pipeline);
/* Both take the events that have come, and return false once sampling has ended for good. */
bool pipeline_halt(Pipeline *pipeline);
bool pipeline_follow(Pipeline *pipeline);
/* Whether -d has passed, and nothing has come for a while. */
bool pipeline_is_overdue(Pipeline *pipeline);
/* Halts it, and hands out all the time that is left. */
void pipeline_finish(Pipeline *pipeline);
