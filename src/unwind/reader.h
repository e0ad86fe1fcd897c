/* Reads the numbers of untrusted tables. Past the end it gives zeros, and remembers that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *next;
    size_t left;
    uint64_t address; /* of the next byte, at link time */
    bool failed;
} Reader;

/* Splits off the next `size` bytes. */
static inline Reader reader_take(Reader *reader, uint64_t size)
{
    if (reader->failed || size > reader->left) {
        *reader = (Reader){.failed = true};
        return *reader;
    }
    Reader part = {reader->next, size, reader->address, false};
    if (size)
        *reader = (Reader){part.next + size, reader->left - size, part.address + size, false};
    return part;
}

static inline Reader reader_from(Reader reader, uint64_t offset)
{
    reader_take(&reader, offset);
    return reader;
}

static inline uint64_t reader_unsigned(Reader *reader, size_t size)
{
    uint64_t value = 0;
    Reader part = reader_take(reader, size);
    if (part.left)
        memcpy(&value, part.next, size);
    return value;
}

static inline int64_t reader_signed(Reader *reader, size_t size)
{
    unsigned spare = 64 - 8 * size;
    return size ? (int64_t)(reader_unsigned(reader, size) << spare) >> spare : 0;
}

static inline uint64_t reader_leb128(Reader *reader, bool is_signed)
{
    if (!is_signed && reader->left && *reader->next < 0x80) { /* nearly all are */
        reader->left--;
        reader->address++;
        return *reader->next++;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | ~UINT64_C(0x7f) << shift : value;
    }
    *reader = (Reader){.failed = true};
    return 0;
}

/* NULL if it has no end. */
static inline const char *reader_string(Reader *reader)
{
    size_t length = reader->left ? strnlen((const char *)reader->next, reader->left) : 0;
    return (const char *)reader_take(reader, length + 1).next;
}

/* What has been read between two states of one reader. */
static inline Reader reader_between(Reader before, const Reader *after)
{
    return after->failed ? *after : reader_take(&before, before.left - after->left);
}
