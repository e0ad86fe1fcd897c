/* The code that a DWARF entry covers. */
#pragma once

#include "symbols/dwarf_unit.h"

/* Linkers move the code that they discard to address 0 or 1, or to the very top. */
static inline bool code_was_kept(uint64_t start, uint64_t end)
{
    return start > 1 && start < end;
}

/* 0 if it has none. */
uint64_t dwarf_low_pc(const DwarfEntry *entry);

/* Adds each of the entry's ranges to the index, with `value`. */
void dwarf_add_ranges(const DwarfEntry *entry, RangeIndex *index, uint64_t value);
bool dwarf_covers(const DwarfEntry *entry, uint64_t address);
