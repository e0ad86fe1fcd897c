#include "runtimes/python/heap.h"

#include "base/hash.h"

#include <unistd.h>

enum {
    MOST_BLOCKS = 40000, /* enough to search the states of 10,000 threads */
    LOWEST_ADDRESS = 1 << 16,
};

void heap_init(Heap *heap, const PythonLayout *layout, const CopySource *source, uint8_t *store)
{
    *heap = (Heap){.layout = layout, .source = source, .store = store, .allowance = MOST_BLOCKS};
}

/* process_vm_readv could read many at once, but it waits for a page that userfaultfd has yet to
 * supply, while the thread is stopped. This file fails instead. */
static const uint8_t *get_block(Heap *heap, uint64_t start)
{
    size_t place = hash_add(0, start) % HEAP_BLOCKS;
    uint8_t *block = heap->store + place * HEAP_BLOCK_SIZE;
    if (heap->addresses[place] != start && heap->allowance) {
        heap->allowance--;
        ssize_t copied = pread(heap->source->memory_fd, block, HEAP_BLOCK_SIZE, (off_t)start);
        heap->addresses[place] = copied == HEAP_BLOCK_SIZE ? start : 0;
    }
    return heap->addresses[place] == start ? block : NULL;
}

bool heap_read(Heap *heap, uint64_t address, void *out, size_t size)
{
    const MemoryCopy *stack = &heap->source->snapshot->parts[0];
    uint64_t in_stack = address - stack->address;
    if (in_stack < stack->size && size <= stack->size - in_stack)
        return memcpy(out, stack->bytes + in_stack, size);
    if (address < LOWEST_ADDRESS || address > INT64_MAX)
        return false;
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % HEAP_BLOCK_SIZE;
        const uint8_t *block = get_block(heap, address + done - offset);
        if (!block)
            return false;
        part = MIN(size - done, HEAP_BLOCK_SIZE - offset);
        memcpy((uint8_t *)out + done, block + offset, part);
    }
    return true;
}

uint64_t heap_word(Heap *heap, uint64_t address)
{
    uint64_t value;
    return heap_read(heap, address, &value, sizeof value) ? value : 0;
}

int32_t heap_int(Heap *heap, uint64_t address)
{
    int32_t value;
    return heap_read(heap, address, &value, sizeof value) ? value : 0;
}

uint8_t heap_byte(Heap *heap, uint64_t address)
{
    uint8_t value;
    return heap_read(heap, address, &value, sizeof value) ? value : 0;
}
