/* The running threads that must not be stopped, because no repair could undo the harm. */
#pragma once

#include "sampler/watch.h"

/* Remembers what is needed of a thread that was just found blocked. */
void spare_note_blocked(WatchedThread *thread);
/* Whether a running thread is provably still in the write in which it was last found blocked. */
bool spare_is_in_same_write(const WatchedThread *thread);

/* Whether to do without the stack of this running thread. */
bool spare_from_stop(WatchedThread *thread);
