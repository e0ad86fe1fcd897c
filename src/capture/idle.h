/* Makes the cost of a tick follow the threads that run. Active threads are read at each tick.
 * Idle ones are read only when the process's CPU clock shows time that the others don't explain. */
#pragma once

#include "capture/watch.h"

/* The process's CPU time; 0 if that is not due, or -1 if to read each idle thread costs less. It is
 * read before the active threads: what they run meanwhile can then only hide time, until a later
 * tick, and never makes some up. */
int64_t idle_read_clock(WatchedProcess *process);
/* Sets `ran` on an active thread, and returns whether its state need not be read. One that has not
 * run can only have begun to wait for a CPU, and that time is booked from schedstat once it runs.
 * Otherwise the state must be read at once, or short runs are missed. */
bool idle_passes_over(WatchedThread *thread);
/* Makes active each idle thread that ran or changed. */
void idle_find_activity(WatchedProcess *process, int64_t cpu_ns);
/* The same as sampling ends, whenever the clock was last read. It reads nothing that can block. */
void idle_find_last_activity(WatchedProcess *process);
/* Has every stack copied anew once the plan asks for more. */
void idle_follow_plan(WatchedProcess *process);
bool idle_lags_behind_plan(const WatchedProcess *process);
/* Sets aside the threads that have been blocked for long. */
void idle_retire_threads(WatchedProcess *process);
/* Whether its last sample found it blocked, and still holds. */
bool idle_is_blocked(const WatchedThread *thread);
/* Whether its stat has been read as lately as that of a blocked thread must be. */
bool idle_has_recent_state(const WatchedThread *thread);
