/* Gives each wait for a lock the `holder` labels: where the lock's holder was at that tick.
 * Private to the tracker. */
#pragma once

#include "timeline/process_table.h"

typedef struct Holders Holders;

/* The table must outlive it, and it must be freed before the paths that it has seen. */
Holders *holders_new(const ProcessTable *table);
void holders_free(Holders *holders);

/* For each stack of a thread, and with 0 for each new state. */
void holders_set_awaited(Holders *holders, Thread *thread, uint64_t lock);
/* For each stack and sample. Waits that lack their holder's stack get it afterwards. */
void holders_take_stack(Holders *holders, const Thread *thread, CallPath *path);
/* `pid` is the process of the lock's waiters. */
void holders_follow(Holders *holders, pid_t pid, const HolderEvent *event, Moment now);
void holders_forget_thread(Holders *holders, Thread *thread);
