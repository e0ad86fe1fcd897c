/* Notices when a recording misses what the user was probably after. Each hint is a sentence that
 * the caller frees, or NULL. */
#pragma once

#include "session/options.h"
#include "timeline/tracker.h"

typedef struct Hints Hints;

/* The options and the tracker must outlive it. */
Hints *hints_new(const Options *options, Tracker *tracker);
void hints_free(Hints *hints);

/* If threads have been seen, and --thread has matched none of them. */
char *hints_on_threads(const Hints *hints);
/* If the processes of -p mostly wait, and have children that are not watched. */
char *hints_on_children(const Hints *hints, const Profile *profile);
