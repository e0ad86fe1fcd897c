/* One thread's time, cut into spans wherever its labels or its stack change. Time whose stack has
 * yet to arrive is held back until it does. Private to the tracker. */
#pragma once

#include "timeline/tracker.h"

typedef struct {
    int64_t ns, ticks;
} Moment;

typedef struct {
    GPtrArray *sinks; /* of SpanSink; borrowed */
    Labels labels;    /* held, see labels_hold */
    CallPath *path;   /* NULL while it is awaited */
    Moment since;     /* all time before it is in spans */
    int64_t cpu_wait_ns;
    GArray *held_back;
} Timeline;

void timeline_init(Timeline *timeline, GPtrArray *sinks, const Labels *labels, Moment start);
void timeline_clear(Timeline *timeline);

/* Makes a span of the time until `end`, with the present labels and path. */
void timeline_advance(Timeline *timeline, Moment end);
/* The same, for time that was spent otherwise. */
void timeline_insert(Timeline *timeline, Moment end, const Labels *labels, CallPath *path);

void timeline_set_labels(Timeline *timeline, const Labels *labels);
/* A path also serves for the time that was held back; NULL awaits one. */
void timeline_set_path(Timeline *timeline, CallPath *path);
/* Gives up on the time held back, if it began before `before_ns`, and books it under `lost`. */
void timeline_write_off(Timeline *timeline, int64_t before_ns, CallPath *lost);
