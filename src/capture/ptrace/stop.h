/* Whether and when a thread is stopped for a sample. Its state has been sent, and its stack is
 * owed. */
#pragma once

#include "capture/watch.h"

/* Sends the stack or a marker, now or later, and returns true. */
bool stop_sample_running(WatchedThread *thread);
/* Returns whether it takes the stack, as only --stop=all does. */
bool stop_sample_sleeping(WatchedThread *thread);
