/* A thread changes its state only as it leaves or gets a CPU. While that is rare, and the kernel
 * takes all samples, a tick learns nothing. The sampler then sleeps, and an event on each thread
 * wakes it at the first switch, fork, exec or mapping. */
#pragma once

#include "capture/watch.h"

/* Call it after each tick. Returns for how many ticks the sampler may sleep, or 0. */
int64_t calm_consider(Watch *watch);
/* Sleeps until a thread may have changed, or `timer_fd` is readable. */
void calm_await(Watch *watch, int timer_fd);
void calm_note_slept(Watch *watch, int64_t ticks);

void calm_note_switches(Watch *watch, uint64_t count);
void calm_forget_thread(WatchedThread *thread);
