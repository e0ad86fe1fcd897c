/* Makes the cost of a tick follow the threads that run. Active threads are read at each tick.
 * Idle ones are read only when the process's CPU clock shows time that the others don't explain. */
#pragma once

#include "sampler/watch.h"

/* Sets `ran` on the active threads, having made active each idle one that ran or changed. */
void idle_find_activity(WatchedProcess *process);
/* Sets aside the threads that have been blocked for long. */
void idle_retire_threads(WatchedProcess *process);
