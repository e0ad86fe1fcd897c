/* Tells with no system call whether a thread has been given a CPU. A perf event on the thread has a
 * page that the kernel stamps each time. That costs the thread about as much as reading schedstat
 * costs us, so only threads that run more seldom than ticks come have one. */
#pragma once

#include "capture/watch.h"

/* Gives the thread a counter or takes it away, by how often it has run lately. */
void run_counter_consider(WatchedThread *thread);
void run_counter_close(WatchedThread *thread);
bool run_counter_exists(const WatchedThread *thread);

/* Call it just before the thread's schedstat is read. */
void run_counter_mark(WatchedThread *thread);
/* False if the thread has no counter. */
bool run_counter_is_unchanged(const WatchedThread *thread);
