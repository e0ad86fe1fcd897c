/* What capture hands on of a thread: its registers and a copy of its stack. A copy may start at SP,
 * without the red zone below it. */
#pragma once

#include "arch/arch.h"

#include <string.h>

enum {
    MAX_FRAMES = 1024, /* of any walk */
    SNAPSHOT_CODE_SIZE = 64,
    SNAPSHOT_PARTS = 6, /* the stack in use, then those that its call chain came from */
};

typedef struct {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
} MemoryCopy;

/* A thread at one instant. Unused parts have size 0. */
typedef struct {
    Registers registers;
    int64_t taken_ns; /* by the monotonic clock */
    bool in_syscall;  /* PC is just past a system call instruction */
    MemoryCopy parts[SNAPSHOT_PARTS];
    /* The instructions from PC on, if they are generated ones that no file holds; else zeros. */
    uint8_t code[SNAPSHOT_CODE_SIZE];
    /* What the process's RuntimeCopier made of its heap; `address` is unused. */
    MemoryCopy runtime;
} Snapshot;

static inline bool copy_read(const MemoryCopy *copy, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - copy->address;
    if (offset >= copy->size || copy->size - offset < sizeof *value)
        return false;
    memcpy(value, copy->bytes + offset, sizeof *value);
    return true;
}
