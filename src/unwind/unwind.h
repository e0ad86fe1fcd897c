/* From registers and stack memory to return addresses. A walk is never wrong: what it cannot
 * prove, it leaves out, and says so. An unwinder belongs to one thread. */
#pragma once

#include "capture/snapshot.h"
#include "elf/address_space.h"

enum {
    MAX_FRAMES = 1024,
};

typedef enum {
    WALK_WHOLE,       /* it reached the start of the thread or coroutine */
    WALK_TRUNCATED,   /* it could go no further, or reached MAX_FRAMES */
    WALK_OUT_OF_COPY, /* truncated for want of memory beyond the end of the snapshot */
} WalkEnd;

typedef struct {
    WalkEnd end;
    size_t depth;
    /* Leaf first. Each lies within the instruction in progress: a caller's is its return
     * address less one. */
    uint64_t addresses[MAX_FRAMES];
} Walk;

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(void);
void unwinder_free(Unwinder *unwinder);

void unwind_snapshot(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot, Walk *walk);

/* Walks a thread that the caller holds in a ptrace stop. Of `top`, only the registers count:
 * memory is read live, through libunwind-ptrace. */
void unwind_held_thread(Unwinder *unwinder, AddressSpace *space, pid_t tid, const Snapshot *top,
                        Walk *walk);

/* Where the unwind entry that covers a link-time address starts; false if none does. */
bool unwind_function_start(Module *module, uint64_t address, uint64_t *start);
