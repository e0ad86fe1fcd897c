/* Copies the stack of a thread that is blocked or stopped, and what its runtime keeps elsewhere. */
#pragma once

#include "capture/memory.h"

enum {
    COPY_BUFFER_SIZE = MAX_STACK_SIZE + MAX_RUNTIME_COPY_SIZE
};

/* What is kept between the copies of one thread. Each is 0 if unknown. */
typedef struct {
    uint64_t thread_pointer;
    RuntimeHint for_runtime;
} CopyHints;

/* Where a copy of the stack at `sp` should end. */
uint64_t stack_copy_top(const Memory *memory, uint64_t sp, uint64_t thread_pointer);
/* Fills the snapshot's `code` from its PC. */
void stack_copy_code(const Memory *memory, Snapshot *snapshot);
/* For a process that has no path at hand; what a copy needs to know of it is kept. */
Mapping stack_copy_without_path(const Mapping *mapping, uint64_t program);
/* As stack_copy, for a memory that is open. Only its mappings, stack and plan are used. */
bool stack_copy_from(const Memory *memory, const CopySource *source, uint8_t *buffer,
                     Snapshot *snapshot);
/* Fills the whole snapshot from its registers. Returns false if the program has ended or been
 * replaced. */
bool stack_copy(Memory *memory, uint8_t *buffer, pid_t tid, CopyHints *hints, Snapshot *snapshot);
