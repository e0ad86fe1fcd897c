/* The functions of a compilation unit: which of them hold an address, and what they are called. */
#pragma once

#include "symbols/dwarf_unit.h"

/* Appends to `calls`, as DwarfEntry, the function that holds the address and then each call that
 * was inlined there, outermost first. */
void dwarf_find_calls(DwarfUnit *unit, uint64_t address, GArray *calls);

typedef struct {
    const char *linkage_name; /* NULL if there is none */
    char *name; /* with its namespaces and classes; NULL if the linkage name has all that */
    int line;   /* 0 if unknown */
} FunctionName;

/* The caller frees `name`. */
FunctionName dwarf_function_name(const DwarfEntry *function);
