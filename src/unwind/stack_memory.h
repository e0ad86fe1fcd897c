/* The memory that a walk may read: the parts of a snapshot. */
#pragma once

#include "capture/snapshot.h"

typedef struct {
    const Snapshot *snapshot;
    bool out_of_copy;      /* a read began beyond the end of the snapshot */
    uint64_t first_missed; /* the address of the first read that failed, or 0 */
} StackMemory;

/* Where the memory around `sp` ends. */
uint64_t stack_end(const StackMemory *stack, uint64_t sp);
bool stack_read_elsewhere(StackMemory *stack, uint64_t address, uint64_t *value);

static inline bool stack_read(StackMemory *stack, uint64_t address, uint64_t *value)
{
    return copy_read(&stack->snapshot->parts[0], address, value) ||
           stack_read_elsewhere(stack, address, value);
}
