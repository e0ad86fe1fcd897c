/* The target's memory during one copy, read in small blocks and each block once. Reads that are
 * announced are made together. It neither allocates nor locks, and gives up after a fixed number
 * of blocks, so every walk over it ends soon. */
#pragma once

#include "capture/copy_plan.h"
#include "runtimes/python/layout.h"

enum {
    HEAP_BLOCK_SIZE = 512,
    HEAP_BLOCKS = 512,
    HEAP_STORE_SIZE = HEAP_BLOCK_SIZE * HEAP_BLOCKS,
    HEAP_INDEX_SIZE = 1024,
};

typedef struct {
    const PythonLayout *layout;
    const CopySource *source;
    uint8_t *store;
    size_t loaded, wanted; /* blocks up to `loaded` are in the store, and the rest announced */
    size_t allowance;
    uint64_t addresses[HEAP_BLOCKS];
    bool is_readable[HEAP_BLOCKS];
    uint16_t index[HEAP_INDEX_SIZE]; /* a hash table of block numbers, counted from 1 */
} Heap;

/* `store` has room for HEAP_STORE_SIZE. */
void heap_init(Heap *heap, const PythonLayout *layout, const CopySource *source, uint8_t *store);

/* Announces a read that will follow. */
void heap_expect(Heap *heap, uint64_t address, size_t size);
bool heap_read(Heap *heap, uint64_t address, void *out, size_t size);

/* Each returns 0 for memory that cannot be read, such as a field of a null pointer. */
uint64_t heap_word(Heap *heap, uint64_t address);
int32_t heap_int(Heap *heap, uint64_t address);
uint8_t heap_byte(Heap *heap, uint64_t address);
