/* A stack in which a runtime's own frames stand among the native ones. */
#pragma once

#include "unwind/unwind.h"

typedef struct {
    uint64_t address; /* of a native frame, as in a Walk */
    /* Interned (g_ref_string_new_intern), and borrowed from the runtime. NULL in a native frame. */
    GRefString *name, *file;
    int line, start_line; /* 0 if unknown */
} MixedFrame;

typedef struct {
    bool is_whole;
    size_t depth;
    MixedFrame frames[MAX_FRAMES]; /* leaf first */
} MixedStack;

/* Frames past the limit are dropped, and the stack is then not whole. */
static inline void mixed_stack_add(MixedStack *stack, MixedFrame frame)
{
    if (stack->depth < MAX_FRAMES)
        stack->frames[stack->depth++] = frame;
    else
        stack->is_whole = false;
}
