/* A wait of a few microseconds is over before its stack can be copied. Such a thread spends much
 * of its time on a CPU in that very call, so a sample with the same SP and PC has the stack. */
#pragma once

#include "capture/watch.h"

/* For a thread that was blocked at this tick but kept slipping away. `place` is where it was last
 * found, or running if it never was. Returns the snapshot to use, or NULL. */
const Snapshot *brief_wait_find(WatchedThread *thread, SyscallStat *place);
/* Whether that has failed so often that no snapshot is to be expected. */
bool brief_wait_is_hopeless(const WatchedThread *thread);
void brief_wait_note_sample(WatchedThread *thread, const Snapshot *snapshot);
void brief_wait_forget(WatchedThread *thread);
