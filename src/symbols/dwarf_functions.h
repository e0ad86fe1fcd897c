/* The functions of compilation units: which of them hold an address, and what they are called.
 * dwarf_getscopes would walk a whole unit for each address, and loses inlined calls under Rust,
 * LTO and split DWARF. For a worker: nothing here is ever freed. */
#pragma once

#include "symbols/range_index.h"

#include <elfutils/libdw.h>

/* What has been learnt of the entries that were asked about. */
typedef struct FunctionIndex FunctionIndex;

FunctionIndex *function_index_new(void);

/* Appends to `calls`, as Dwarf_Die, the function that holds the address and then each call that
 * was inlined there, outermost first. */
void function_index_find(FunctionIndex *index, Dwarf_Die *unit, uint64_t address, GArray *calls);

typedef struct {
    const char *linkage_name; /* NULL if there is none */
    const char *name; /* with its namespaces and classes; NULL if the linkage name has all that */
    int line;         /* 0 if unknown */
} FunctionName;

const FunctionName *function_index_name(FunctionIndex *index, Dwarf_Die *call);

/* Adds the entry's code, but for what the linker has discarded. */
void entry_add_ranges(Dwarf_Die *entry, RangeIndex *ranges, uint64_t value);
/* These give 0 and NULL for an attribute that is missing. */
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute);
const char *entry_string(Dwarf_Die *entry, unsigned attribute);
