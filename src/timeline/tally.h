/* Adds up a tracker's spans over some stretch of a recording, and makes a profile of them.
 * Any number of tallies may overlap. */
#pragma once

#include "timeline/tracker.h"

typedef struct Tally Tally;

/* Counts from now until it is freed. The filter and the tracker must outlive it. */
Tally *tally_new(Tracker *tracker, const Filter *filter);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* Makes its profiles say when their time was spent. Call it before any time is counted. */
void tally_keep_history(Tally *tally);

bool tally_is_empty(const Tally *tally);
/* The profile so far. */
Profile *tally_profile(Tally *tally);
/* Starts over. Straight after tally_profile, no time is lost or counted twice. */
void tally_reset(Tally *tally);
