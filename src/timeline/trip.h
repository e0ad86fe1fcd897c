/* What a thread did in one stretch away from its loop. Private to the stall finder. */
#pragma once

#include "timeline/naming.h"
#include "timeline/tracker.h"

typedef struct {
    GArray *steps; /* its first spans; only so many are kept */
    int64_t start_ns, wall_ns;
    int64_t seen_ns, seen_ticks; /* the part that has a stack */
    int64_t start_unix_ns;
    bool is_stall, has_ended;
} Trip;

Trip *trip_new(int64_t start_ns);
void trip_free(void *trip);

void trip_add(Trip *trip, const Span *span);
/* Whether it still has every span. */
bool trip_is_whole(const Trip *trip);
void trip_replay(const Trip *trip, const SpanSink *sink);

const Labels *trip_longest_labels(const Trip *trip);
/* The stack and labels that stand for it best, with its whole length. The labels are its own. */
Sample trip_sample(const Trip *trip, Naming *naming);
