/* The target's memory during one copy, read in small blocks and each block once. It neither
 * allocates nor locks, and reads only so many blocks. */
#pragma once

#include "capture/copy_plan.h"
#include "runtimes/python/layout.h"

enum {
    HEAP_BLOCK_SIZE = 2048,
    HEAP_BLOCKS = 256,
    HEAP_STORE_SIZE = HEAP_BLOCK_SIZE * HEAP_BLOCKS,
};

typedef struct {
    const PythonLayout *layout;
    const CopySource *source;
    uint8_t *store;
    size_t allowance;
    uint64_t addresses[HEAP_BLOCKS]; /* of the block that each place in the store holds; or 0 */
} Heap;

/* `store` has room for HEAP_STORE_SIZE. */
void heap_init(Heap *heap, const PythonLayout *layout, const CopySource *source, uint8_t *store);

bool heap_read(Heap *heap, uint64_t address, void *out, size_t size);

/* Each returns 0 for memory that cannot be read, such as a field of a null pointer. */
uint64_t heap_word(Heap *heap, uint64_t address);
int32_t heap_int(Heap *heap, uint64_t address);
uint8_t heap_byte(Heap *heap, uint64_t address);
