/* When each stack's time was spent, in bounded memory. Brief spans of one stack that fall into one
 * interval become one slice, and the intervals grow as the recording does. */
#pragma once

#include "timeline/naming.h"
#include "timeline/tracker.h"

typedef struct {
    size_t most_slices;
    size_t most_samples; /* at most half of that; past it, the history is given up */
} HistoryLimits;

/* A page of this many slices is about 10 MB. */
#define HISTORY_LIMITS ((HistoryLimits){.most_slices = 800000, .most_samples = 200000})

typedef struct History History;

/* Its time begins at `start_ns` of the tracker's. */
History *history_new(HistoryLimits limits, int64_t start_ns);
void history_free(History *history);

void history_add(History *history, const Span *span);
/* Gives the profile its timed samples and slices, or a note that says why not. */
void history_fill(const History *history, Profile *profile, Naming *naming);
