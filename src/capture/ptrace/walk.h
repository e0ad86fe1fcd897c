/* The classic method, for --stop=all: libunwind walks a held thread through libunwind-ptrace's
 * accessors. Its tables are located beforehand and read from the target's own memory, so no file
 * is opened. The walk ends where a table does not describe a frame, and never guesses. */
#pragma once

#include "capture/snapshot.h"
#include "procfs/maps.h"

/* The search table in a module's .eh_frame_hdr. */
typedef struct {
    uint64_t code_start, code_end;
    uint64_t header, entries, entry_count;
} WalkTable;

typedef struct {
    const Maps *maps;
    const WalkTable *tables;
    size_t count;
    unsigned version; /* another for each process, and after each change; never 0 */
} WalkTables;

typedef struct {
    bool is_whole;
    size_t depth;
    struct {
        uint64_t address, sp, fp; /* as in a Walk */
    } frames[MAX_FRAMES];
} HeldWalk;

/* How much of it is in use; 0 for NULL. */
static inline size_t held_walk_size(const HeldWalk *walk)
{
    return walk ? offsetof(HeldWalk, frames) + walk->depth * sizeof *walk->frames : 0;
}

typedef struct HeldWalker HeldWalker;

/* It lasts as long as the tracer, whose guard it needs. */
HeldWalker *held_walker_new(void);
/* Valid until the next walk. NULL if libunwind has ever crashed. */
const HeldWalk *held_walker_walk(HeldWalker *walker, pid_t tid, const WalkTables *tables,
                                 bool in_syscall);
