#include "runtimes/python/heap.h"

#include "base/hash.h"

#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_BLOCKS = 40000, /* enough to search the states of 10,000 threads */
    LOWEST_ADDRESS = 1 << 16,
};

static void forget_blocks(Heap *heap)
{
    heap->loaded = heap->wanted = 0;
    memset(heap->index, 0, sizeof heap->index);
}

void heap_init(Heap *heap, const PythonLayout *layout, const CopySource *source, uint8_t *store)
{
    heap->layout = layout;
    heap->source = source;
    heap->store = store;
    heap->allowance = MOST_BLOCKS;
    forget_blocks(heap);
}

/* How many announced blocks, from `first` on, lie side by side in the target. */
static size_t run_length(const Heap *heap, size_t first)
{
    size_t count = 1;
    while (first + count < heap->wanted &&
           heap->addresses[first + count] == heap->addresses[first] + count * HEAP_BLOCK_SIZE)
        count++;
    return count;
}

/* One call for them all. It stops at the first that cannot be read. */
static ssize_t read_scattered(const Heap *heap)
{
    struct iovec runs[HEAP_BLOCKS];
    size_t count = 0;
    for (size_t i = heap->loaded, length; i < heap->wanted; i += length) {
        length = run_length(heap, i);
        runs[count++] =
            (struct iovec){(void *)(uintptr_t)heap->addresses[i], length * HEAP_BLOCK_SIZE};
    }
    struct iovec into = {heap->store + heap->loaded * HEAP_BLOCK_SIZE,
                         (heap->wanted - heap->loaded) * HEAP_BLOCK_SIZE};
    return process_vm_readv(heap->source->tid, &into, 1, runs, count, 0);
}

static ssize_t read_run(const Heap *heap)
{
    return pread(heap->source->memory_fd, heap->store + heap->loaded * HEAP_BLOCK_SIZE,
                 run_length(heap, heap->loaded) * HEAP_BLOCK_SIZE,
                 (off_t)heap->addresses[heap->loaded]);
}

static void load_wanted(Heap *heap)
{
    while (heap->loaded < heap->wanted) {
        ssize_t copied = heap->source->is_isolated ? read_scattered(heap) : 0;
        if (copied < HEAP_BLOCK_SIZE)
            copied = read_run(heap);
        if (copied < HEAP_BLOCK_SIZE)
            heap->is_readable[heap->loaded++] = false;
        for (; copied >= HEAP_BLOCK_SIZE; copied -= HEAP_BLOCK_SIZE)
            heap->is_readable[heap->loaded++] = true;
    }
}

/* Returns the block's number, counted from 1; or 0 if there is no room or allowance for it. */
static size_t want_block(Heap *heap, uint64_t start)
{
    size_t slot = hash_add(0, start) % HEAP_INDEX_SIZE;
    for (; heap->index[slot]; slot = (slot + 1) % HEAP_INDEX_SIZE)
        if (heap->addresses[heap->index[slot] - 1] == start)
            return heap->index[slot];
    if (heap->wanted == HEAP_BLOCKS || !heap->allowance)
        return 0;
    heap->allowance--;
    heap->addresses[heap->wanted++] = start;
    return heap->index[slot] = (uint16_t)heap->wanted;
}

static bool is_possible(uint64_t address)
{
    return address >= LOWEST_ADDRESS && address <= INT64_MAX;
}

void heap_expect(Heap *heap, uint64_t address, size_t size)
{
    uint64_t start = address - address % HEAP_BLOCK_SIZE;
    while (is_possible(address) && start < address + size && want_block(heap, start))
        start += HEAP_BLOCK_SIZE;
}

static const uint8_t *get_block(Heap *heap, uint64_t start)
{
    size_t number = want_block(heap, start);
    if (!number && heap->allowance) {
        forget_blocks(heap);
        number = want_block(heap, start);
    }
    if (number > heap->loaded)
        load_wanted(heap);
    return number && heap->is_readable[number - 1] ? heap->store + (number - 1) * HEAP_BLOCK_SIZE
                                                   : NULL;
}

bool heap_read(Heap *heap, uint64_t address, void *out, size_t size)
{
    const MemoryCopy *stack = &heap->source->snapshot->parts[0];
    uint64_t in_stack = address - stack->address;
    if (in_stack < stack->size && size <= stack->size - in_stack)
        return memcpy(out, stack->bytes + in_stack, size);
    if (!is_possible(address))
        return false;
    if (address % HEAP_BLOCK_SIZE + size > HEAP_BLOCK_SIZE)
        heap_expect(heap, address, size);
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
