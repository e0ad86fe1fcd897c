/* A process's memory as the sampler knows it: its mappings, kept fresh.
 * Any call here can block behind a hung target, though killably. */
#pragma once

#include "base/budget.h"
#include "capture/process_code.h"

enum {
    MOST_JAMS = 2 /* the second is of a read that needs no memory */
};

typedef struct {
    pid_t pid;
    ProcessCode code;

    Image *image; /* this and what follows are NULL while the memory cannot be read */
    Maps *maps;
    CopyPlan *plan;
    int fd, maps_fd; /* each is closed between reads if it is not below keep_below */
    int keep_below;
    pid_t tid; /* a live thread, through which to open it again */
    /* The memory is left alone for as long as a read of it is stuck. */
    int jams;
    pid_t stuck_tid; /* the last of our threads to make such a read */

    uint64_t code_start, stack_start, mapped_bytes; /* from stat */
    bool maybe_stale, read_this_tick;
    Budget rereads;
} Memory;

void memory_init(Memory *memory, pid_t pid, Channel *channel, int keep_below);
/* Forgets what /proc has shown. */
void memory_clear(Memory *memory);
void memory_destroy(Memory *memory);

void memory_note_jam(Memory *memory, pid_t stuck_tid);
/* 0 again once the last read that was stuck has returned. */
int memory_count_jams(Memory *memory);

/* Catches up with what a thread's stat shows: an exec, or hints of new mappings.
 * Returns whether the memory can be read. */
bool memory_sync(Memory *memory, pid_t tid, const ThreadStat *stat, bool code_is_announced);
bool memory_knows(const Memory *memory, const Registers *registers);
/* Reads the mappings again, at most once a tick, if these registers point outside them. */
void memory_learn(Memory *memory, pid_t tid, const Registers *registers);

/* Around any direct use of `fd`. */
void memory_open(Memory *memory);
void memory_rest(Memory *memory);
void memory_read_maps(Memory *memory, pid_t tid);

bool memory_read(const Memory *memory, uint64_t address, void *buffer, size_t size);

/* The mapping of the stack at this address, or NULL. */
const Mapping *memory_find_stack(const Memory *memory, uint64_t sp);
