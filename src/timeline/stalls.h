/* Finds stalls in a tracker's spans: stretches in which a thread that normally comes back to its
 * loop did not, whether it ran or was blocked. Its memory follows the live threads. */
#pragma once

#include "timeline/naming.h"
#include "timeline/tracker.h"

typedef struct StallFinder StallFinder;

/* With the filter's slower_than_ns, a stall is any time away of that length, and `kept` gets only
 * the spans of stalls. Without, it must be unusual for its thread, and `kept` gets every span.
 * The tracker gives stalls their time of day, and may be NULL. All must outlive the finder. */
StallFinder *stall_finder_new(const Tracker *tracker, const Filter *filter, const SpanSink *kept);
void stall_finder_free(StallFinder *finder);

/* For every span, whatever the filter. */
const SpanSink *stall_finder_sink(const StallFinder *finder);

/* Adds the longest that the filter accepts, with those that are still going on. The profile's time
 * began at `start_ns` of the tracker's. */
void stall_finder_fill(const StallFinder *finder, Profile *profile, Naming *naming,
                       int64_t start_ns);
/* Forgets the stalls that have ended, but not the threads' habits. */
void stall_finder_reset(StallFinder *finder);
