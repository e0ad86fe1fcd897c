/* On the sampler thread: keeps the tracer told of each process that it stops, so that the tracer
 * has nothing to look up while it holds a thread. */
#pragma once

#include "capture/watch.h"

/* For Stops.described. */
GHashTable *description_table_new(void);
/* Queues a Description if the last one is out of date. False if there is no room for it. */
bool description_update(WatchedProcess *process);
void description_forget(const WatchedProcess *process);
