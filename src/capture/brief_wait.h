/* A wait of some microseconds is often over before its stack can be copied, and the thread's next
 * wait must not get its time. A recent stack of the thread in that very call, at that SP, serves
 * instead: a copy that did succeed, or a running stack, since such a thread spends much of its
 * running time in the call. */
#pragma once

#include "capture/event.h"
#include "capture/memory.h"

typedef struct {
    ThreadState state;
    SyscallStat place;
    Snapshot snapshot;
    char *kernel_stack; /* or NULL */
} BriefWait;

/* Of one thread. */
typedef struct BriefWaits BriefWaits;

BriefWaits *brief_waits_new(const Memory *memory);
void brief_waits_free(BriefWaits *waits);

/* For a wait that has just slipped away. `place` is running if it did so before it was located.
 * Returns what is known of such a wait, or NULL if that includes no stack. */
const BriefWait *brief_waits_find(BriefWaits *waits, ThreadState state, const SyscallStat *place);
/* Whether that has failed so often that no stack is to be expected. */
bool brief_waits_are_hopeless(const BriefWaits *waits);
/* For each of the thread's stacks. `waits` may be NULL, and so may `call` if it is not known. */
void brief_waits_note(BriefWaits *waits, ThreadState state, const StackEvent *stack,
                      const Syscall *call);
