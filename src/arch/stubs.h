/* Where the jumps of linker stubs lead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PLT_STUB_SIZE = 16
};

/* The slot through which the stub that holds `offset` jumps, counted from the start of the PLT. */
bool arch_plt_slot(const uint8_t *plt, size_t size, size_t offset, uint64_t *slot);

/* If the code begins with a direct jump, how far from there it leads. */
bool arch_jump_distance(const uint8_t *code, size_t size, uint64_t *distance);
