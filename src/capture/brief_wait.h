/* A wait of a few microseconds is over before its stack can be copied. Such a thread spends much
 * of its running time in that very call, so a running stack in that call, at that SP, serves. */
#pragma once

#include "capture/event.h"

typedef struct BriefWait BriefWait;

BriefWait *brief_wait_new(void);
void brief_wait_free(BriefWait *wait);

/* For a thread that was blocked at this tick but kept slipping away. `place` is where it was last
 * found, or running if it never was. Returns the snapshot to use, and sets `place`; or NULL. */
const Snapshot *brief_wait_find(BriefWait *wait, SyscallStat *place, unsigned code_version);
/* Whether that has failed so often that no snapshot is to be expected. */
bool brief_wait_is_hopeless(const BriefWait *wait);
/* For each of the thread's running stacks. `wait` may be NULL. */
void brief_wait_note(BriefWait *wait, const StackEvent *stack, unsigned code_version);
