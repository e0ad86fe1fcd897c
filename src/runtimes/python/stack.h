/* A thread's Python frames with their names and lines, from what the copier made of them. */
#pragma once

#include "runtimes/frames.h"
#include "runtimes/python/copier.h"

typedef struct {
    MixedFrame source;
    uint64_t evaluator; /* see chain.h */
    bool is_coroutine;
    bool is_hidden; /* the interpreter's own, which tracebacks leave out too */
} PythonFrame;

typedef struct {
    CopyHeader header;
    GArray *frames;     /* of PythonFrame, leaf first */
    GPtrArray *strings; /* that they refer to */
} PythonStack;

void python_stack_init(PythonStack *stack);
void python_stack_clear(PythonStack *stack);

/* Replaces the stack's contents. */
void python_stack_read(PythonStack *stack, int minor, const MemoryCopy *copy);

static inline const PythonFrame *python_stack_frame(const PythonStack *stack, size_t index)
{
    return &g_array_index(stack->frames, PythonFrame, index);
}
