#include "capture/thread_start.h"

#include <unistd.h>

enum {
    LEAST_UNUSED_SIZE = 1 << 10, /* a coroutine has less */
    LARGEST_FIRST_FRAME = 1 << 10,
};

static bool holds(const MemoryCopy *stack, uint64_t slot, uint64_t return_address)
{
    uint64_t word;
    return copy_read(stack, slot, &word) && arch_code_address(word) == return_address;
}

void thread_start_learn(ThreadStart *start, const MemoryCopy *stack, uint64_t sp,
                        uint64_t return_address)
{
    uint64_t end = stack->address + stack->size;
    if (start->return_address || end % getpagesize() || sp + LEAST_UNUSED_SIZE > end)
        return;
    for (uint64_t slot = sp - sizeof slot; sp - slot < LARGEST_FIRST_FRAME; slot -= sizeof slot) {
        if (holds(stack, slot, return_address)) {
            start->unused_size = end - sp;
            start->slot_depth = end - slot;
            start->return_address = return_address;
            return;
        }
    }
}

uint64_t thread_start_guess(const ThreadStart *start, uint64_t end)
{
    return start->return_address ? end - start->unused_size : end;
}

bool thread_start_is_in(const ThreadStart *start, const MemoryCopy *stack, uint64_t end)
{
    return holds(stack, end - start->slot_depth, start->return_address);
}
