/* Decodes a code object's line table, whose format changed in 3.10 and again in 3.11. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int minor; /* of version 3 */
    int first_line;
    const uint8_t *bytes;
    size_t size;
} LineTable;

/* The line of the instruction that many bytes into the bytecode; 0 if it has none. */
int python_line_at(const LineTable *table, int64_t offset);
