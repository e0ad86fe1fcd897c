/* Follows a thread's chain of Python frames. */
#pragma once

#include "runtimes/python/heap.h"
#include "unwind/unwind.h"

typedef struct {
    uint64_t address, code;
    uint64_t instruction; /* an index before 3.11, and then an address */
    /* An address in the native frame of the evaluator that runs it; 0 before 3.11. */
    uint64_t evaluator;
    int32_t bytecode_index;
} ChainFrame;

typedef struct {
    size_t depth;
    bool is_cut;                   /* there are more than fit */
    ChainFrame frames[MAX_FRAMES]; /* leaf first */
} Chain;

/* Returns false if the memory makes no sense. Otherwise each frame has a code object. */
bool chain_follow(Heap *heap, uint64_t state, Chain *chain);

/* How far into its bytecode a frame is, in bytes; negative before the first instruction. */
int64_t chain_bytecode_offset(Heap *heap, const ChainFrame *frame);
/* The frame's first argument. */
uint64_t chain_self(Heap *heap, const ChainFrame *frame);
