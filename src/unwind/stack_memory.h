/* The memory that a walk may read: a snapshot, or a thread that is held in a ptrace stop. */
#pragma once

#include "unwind/unwind.h"

#include <string.h>

typedef struct {
    const Snapshot *snapshot;
    void *held; /* libunwind-ptrace's handle, or NULL */
    const Maps *maps;
    bool out_of_copy; /* a read began beyond the end of the snapshot */
} StackMemory;

/* Where the memory around `sp` ends. */
uint64_t stack_end(const StackMemory *stack, uint64_t sp);
bool stack_read_elsewhere(StackMemory *stack, uint64_t address, uint64_t *value);

static inline bool stack_read(StackMemory *stack, uint64_t address, uint64_t *value)
{
    return copy_read(&stack->snapshot->parts[0], address, value) ||
           stack_read_elsewhere(stack, address, value);
}
