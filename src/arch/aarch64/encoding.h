/* The fields of an arm64 instruction, which is always one word. */
#pragma once

#include "arch/instruction.h"

#include <string.h>

/* stp x16, x30, [sp, -16]!, with which a PLT begins to bind a function. */
#define PUSH_FOR_BINDING 0xa9bf7bf0

enum {
    INSTRUCTION_SIZE = 4
};

/* 0, which is no instruction, outside the code. */
static inline uint32_t fetch(const Code *code, uint64_t address)
{
    uint32_t word = 0;
    uint64_t offset = address - code->address;
    if (address % sizeof word == 0 && offset < code->size && code->size - offset >= sizeof word)
        memcpy(&word, code->bytes + offset, sizeof word);
    return word;
}

static inline int field(uint32_t word, unsigned lowest, unsigned width)
{
    return (int)(word >> lowest & ((1U << width) - 1));
}

static inline int64_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

/* A load or store at a base register plus a constant. */
typedef struct {
    bool loads;
    int base;
    int registers[2]; /* NO_REGISTER unless they are whole general registers */
    int64_t offset;   /* of the first */
    int64_t change;   /* of the base */
} MemoryAccess;

bool decode_access(uint32_t word, MemoryAccess *access);
