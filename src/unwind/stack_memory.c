#include "unwind/stack_memory.h"

enum {
    /* An address further than this beyond a copy is not on the same stack. */
    MAX_FRAME_SIZE = 64 << 20,
};

uint64_t stack_end(const StackMemory *stack, uint64_t sp)
{
    const MemoryCopy *parts = stack->snapshot->parts;
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        if (sp - parts[i].address < parts[i].size)
            return parts[i].address + parts[i].size;
    return sp;
}

bool stack_read_elsewhere(StackMemory *stack, uint64_t address, uint64_t *value)
{
    const MemoryCopy *parts = stack->snapshot->parts;
    for (size_t i = 1; i < SNAPSHOT_PARTS; i++)
        if (copy_read(&parts[i], address, value))
            return true;
    if (!stack->first_missed)
        stack->first_missed = address;
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        if (parts[i].size && address - parts[i].address < parts[i].size + MAX_FRAME_SIZE)
            stack->out_of_copy = true;
    return false;
}
