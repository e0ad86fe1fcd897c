/* The running threads that must not be stopped, because no repair could undo the harm. */
#pragma once

#include "capture/watch.h"

/* Remembers what is needed of a thread that was just found blocked. */
void exemption_note_blocked(WatchedThread *thread);
void exemption_note_finished(WatchedThread *thread, int64_t finishing_ns);
void exemption_note_disturbed(WatchedThread *thread);
void exemption_note_unrepaired(WatchedThread *thread);
/* Whether a running thread is provably still in the write in which it was last found blocked. */
bool exemption_is_in_same_write(const WatchedThread *thread);

/* Whether no stop of this thread could be repaired, on this CPU. */
bool exemption_rules_out_repair(const WatchedThread *thread);
/* Whether to do without the stack of this running thread. */
bool exemption_applies(WatchedThread *thread);
