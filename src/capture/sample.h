/* One thread's sample, in two steps: what /proc says of it, and then its stack. Only the second
 * touches the target's memory, where a hung target can block the sampler. */
#pragma once

#include "capture/watch.h"

/* Sends the thread's state if it may have changed. Returns whether its stack is wanted. */
bool sample_state(WatchedThread *thread);
void sample_stack(WatchedThread *thread);
