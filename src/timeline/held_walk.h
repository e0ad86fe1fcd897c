/* Chooses between libunwind's walk of a held thread and our own of its snapshot. `held` may be
 * NULL. */
#pragma once

#include "capture/ptrace/walk.h"
#include "unwind/unwind.h"

/* Returns false, and leaves `walk` alone, unless libunwind has reached the start of the thread. */
bool held_walk_take_whole(const HeldWalk *held, Walk *walk);
/* libunwind reads live memory, so it can go on where the snapshot has run out. */
void held_walk_extend(const HeldWalk *held, Walk *walk);
