/* A process's memory as the sampler knows it: its mappings, kept fresh, and copies of its stacks.
 * Any call here can block behind a hung target, though killably. */
#pragma once

#include "base/budget.h"
#include "capture/channel.h"

enum {
    MAX_STACK_SIZE = 8 << 20,
    /* How much is copied of a stack whose top is unknown, such as a coroutine's. */
    FIRST_STACK_WINDOW = 64 << 10,
    MAX_STACK_WINDOW = 1 << 20,
};

typedef struct {
    pid_t pid;
    Channel *channel;
    ModuleStore *store; /* only for --stop=all */

    Image *image; /* this and what follows are NULL while the memory cannot be read */
    Maps *maps;
    AddressSpace *space; /* only with a store */
    int fd;

    uint64_t code_start, stack_start, mapped_bytes; /* from stat */
    unsigned code_version;                          /* counts the changes of its code */
    bool maybe_stale, read_this_tick;
    Budget rereads;
} Memory;

void memory_init(Memory *memory, pid_t pid, Channel *channel, ModuleStore *store);
void memory_clear(Memory *memory);

/* Catches up with what a thread's stat shows: an exec, or hints of new mappings.
 * Returns whether the memory can be read. */
bool memory_sync(Memory *memory, pid_t tid, const ThreadStat *stat);
bool memory_knows(const Memory *memory, const Registers *registers);
/* Reads the mappings again, at most once a tick, if these registers point outside them. */
void memory_learn(Memory *memory, pid_t tid, const Registers *registers);

bool memory_read(const Memory *memory, uint64_t address, void *buffer, size_t size);

/* Where copies are made. */
typedef struct {
    uint8_t *bytes; /* MAX_STACK_SIZE of them */
    _Atomic size_t window;
} StackBuffer;

/* Fills the snapshot's parts from its SP. `thread_pointer` is 0 if unknown.
 * Returns false if the program has ended or been replaced. */
bool memory_copy_stack(Memory *memory, StackBuffer *buffer, uint64_t thread_pointer,
                       Snapshot *snapshot);
