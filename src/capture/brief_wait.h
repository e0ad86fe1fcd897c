/* A wait of a few microseconds is mostly over before its stack can be copied. An earlier stack of
 * the thread in that very call, at that SP, then serves: a copy that did succeed, or a running
 * stack, since such a thread spends much of its running time in the call. */
#pragma once

#include "capture/event.h"
#include "capture/memory.h"

typedef struct BriefWait BriefWait;

BriefWait *brief_wait_new(const Memory *memory);
void brief_wait_free(BriefWait *wait);

/* For a thread that was blocked at this tick but kept slipping away. `place` is where it was last
 * found, or running if it never was. Returns the snapshot to use, and sets `place`; or NULL. */
const Snapshot *brief_wait_find(BriefWait *wait, SyscallStat *place);
/* Whether that has failed so often that no snapshot is to be expected. */
bool brief_wait_is_hopeless(const BriefWait *wait);
/* For each of the thread's stacks. `wait` may be NULL, and so may `call` if it is not known. */
void brief_wait_note(BriefWait *wait, const Snapshot *snapshot, const Syscall *call);
