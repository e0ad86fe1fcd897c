/* Acts on the kernel's records of the watched processes. Those of all others are dropped unread. */
#pragma once

#include "capture/watch.h"

void drain_records(Watch *watch);
/* What that does with each. Its context is the watch. */
PerfVisitor drain_record;
/* Whether samples have shown that this thread's stacks need a stop. */
bool drain_leaves_to_stops(const WatchedThread *thread);
