/* The first sample of a thread that is rarely on a CPU. The events on the CPUs may miss it for
 * minutes, so it gets an event of its own, which fires once. */
#pragma once

#include "capture/watch.h"

void probe_arm_if_needed(WatchedThread *thread, int64_t last_run_ns);
/* Whatever samples it has had. Returns whether the probe is armed. */
bool probe_arm_at_once(WatchedThread *thread);
void probe_disarm(WatchedThread *thread);
/* Disarms one that has waited long. */
void probe_expire(WatchedThread *thread);
