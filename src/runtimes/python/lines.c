#include "runtimes/python/lines.h"

#include <limits.h>

enum {
    NO_LINE_DELTA = -128,
    STARTS_ENTRY = 0x80,
    /* The forms of an entry from 3.11. Those below ONE_LINE stay on the line. */
    ONE_LINE = 10,
    NO_COLUMNS = 13,
    NO_LOCATION = 15,
};

/* Pairs of bytes: how far on the next line starts, and by how much it differs. */
static int64_t line_by_starts(const LineTable *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t i = 0; i + 1 < table->size && (offset -= table->bytes[i]) >= 0; i += 2)
        line += (int8_t)table->bytes[i + 1];
    return line;
}

/* Pairs of bytes: the size of a range, and by how much its line differs. */
static int64_t line_by_ranges(const LineTable *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t i = 0; i + 1 < table->size; i += 2) {
        int delta = (int)(int8_t)table->bytes[i + 1];
        line += delta == NO_LINE_DELTA ? 0 : delta;
        if ((offset -= table->bytes[i]) < 0)
            return delta == NO_LINE_DELTA ? 0 : line;
    }
    return 0;
}

/* Six bits in each byte, low ones first, with the sign in the lowest. */
static int64_t read_delta(const LineTable *table, size_t at)
{
    int64_t value = 0;
    for (int shift = 0; at < table->size && shift < 36; shift += 6) {
        value |= (int64_t)(table->bytes[at] & 0x3f) << shift;
        if (!(table->bytes[at++] & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Entries of several forms. Their first byte has the form, and how many 16-bit units they cover. */
static int64_t line_by_locations(const LineTable *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t i = 0; i < table->size; i++) {
        int first = table->bytes[i], form = first >> 3 & 15;
        if (!(first & STARTS_ENTRY))
            continue;
        if (form >= ONE_LINE && form != NO_LOCATION)
            line += form < NO_COLUMNS ? form - ONE_LINE : read_delta(table, i + 1);
        if ((offset -= 2 * (int64_t)((first & 7) + 1)) < 0)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

int python_line_at(const LineTable *table, int64_t offset)
{
    int64_t line = offset < 0          ? table->first_line
                   : table->minor < 10 ? line_by_starts(table, offset)
                   : table->minor < 11 ? line_by_ranges(table, offset)
                                       : line_by_locations(table, offset);
    return line > 0 && line <= INT_MAX ? (int)line : 0;
}
