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

/* Orders by one byte of the start, and keeps the order of ranges in which that is equal. */
static void sort_by_byte(const AddressRange *from, AddressRange *to, size_t count, int shift)
{
    unsigned next[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        next[(uint8_t)(from[i].start >> shift) + 1]++;
    for (size_t byte = 1; byte <= UINT8_MAX; byte++)
        next[byte] += next[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(uint8_t)(from[i].start >> shift)]++] = from[i];
}

/* A radix sort: g_array_sort would take most of the time that a large library needs for names. */
void range_index_sort(RangeIndex *index)
{
    AddressRange *ranges = (void *)index->data;
    uint64_t differing_bits = 0;
    for (size_t i = 1; i < index->len; i++)
        differing_bits |= ranges[i].start ^ ranges[0].start;
    g_autofree AddressRange *halfway = g_new(AddressRange, index->len);
    for (int shift = 0; shift < 64 && differing_bits >> shift; shift += 16) {
        sort_by_byte(ranges, halfway, index->len, shift);
        sort_by_byte(halfway, ranges, index->len, shift + 8);
    }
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
