#include "timeline/held_walk.h"

static void take_frames(const HeldWalk *held, Walk *walk)
{
    for (; walk->depth < held->depth; walk->depth++) {
        walk->addresses[walk->depth] = held->frames[walk->depth].address;
        walk->sps[walk->depth] = held->frames[walk->depth].sp;
        walk->fps[walk->depth] = held->frames[walk->depth].fp;
    }
}

bool held_walk_take_whole(const HeldWalk *held, Walk *walk)
{
    /* With a link register, its first step may have been a guess. */
    if (!held || !held->is_whole || LINK_REGISTERS)
        return false;
    walk->end = WALK_WHOLE;
    walk->depth = 0;
    take_frames(held, walk);
    return true;
}

void held_walk_extend(const HeldWalk *held, Walk *walk)
{
    if (!held || walk->end != WALK_OUT_OF_COPY || walk->depth > held->depth)
        return;
    for (size_t i = 0; i < walk->depth; i++)
        if (walk->addresses[i] != held->frames[i].address)
            return;
    take_frames(held, walk);
}
