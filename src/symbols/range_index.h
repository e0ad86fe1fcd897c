/* Finds which of many address ranges hold an address. Ranges may overlap. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
    uint64_t value; /* the user's */
} AddressRange;

/* An array of AddressRange: add them all, sort, then search. */
typedef GArray RangeIndex;

RangeIndex *range_index_new(void);
void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint64_t value);
/* Ranges with one start keep their order. */
void range_index_sort(RangeIndex *index);

/* The range that starts last at or before the address, whether or not it holds it; or NULL. */
const AddressRange *range_index_floor(const RangeIndex *index, uint64_t address);
/* The innermost range that holds the address, or NULL. */
const AddressRange *range_index_find(const RangeIndex *index, uint64_t address);
