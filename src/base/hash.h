/* Hashes for GHashTable keys that are made of pointers and numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline unsigned hash_add(unsigned hash, uint64_t word)
{
    return (unsigned)(((word ^ hash) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

/* `words` is an array of anything the size of a pointer. */
static inline unsigned hash_words(unsigned hash, const void *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uintptr_t word;
        memcpy(&word, (const char *)words + i * sizeof word, sizeof word);
        hash = hash_add(hash, word);
    }
    return hash;
}
