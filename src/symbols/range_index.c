#include "symbols/range_index.h"

enum {
    MAX_OVERLAP = 256, /* how many neighbours back an enclosing range may start */
};

RangeIndex *range_index_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(AddressRange));
}

void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint64_t value)
{
    g_array_append_vals(index, &(AddressRange){start, end, value}, 1);
}

static int compare_starts(const void *first, const void *second)
{
    const AddressRange *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

void range_index_sort(RangeIndex *index)
{
    g_array_sort(index, compare_starts);
}

const AddressRange *range_index_floor(const RangeIndex *index, uint64_t address)
{
    const AddressRange *ranges = (const void *)index->data;
    size_t low = 0;
    for (size_t high = index->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &ranges[low - 1] : NULL;
}

const AddressRange *range_index_find(const RangeIndex *index, uint64_t address)
{
    const AddressRange *floor = range_index_floor(index, address);
    size_t count = floor ? floor + 1 - (const AddressRange *)index->data : 0;
    for (size_t i = 0; i < MIN(count, MAX_OVERLAP); i++)
        if (address < (floor - i)->end)
            return floor - i;
    return NULL;
}
