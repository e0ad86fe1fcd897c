/* gperftools' CPU profile. It is machine words: a header, a count and addresses for each stack,
 * and a trailer. Then come the process's mappings, as text. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

/* Stands for a stack of markers only. Readers end at a leaf of 0, and lend low addresses a name. */
#define GPERFTOOLS_NO_ADDRESS (UINTPTR_MAX >> 1)
/* A line among the mappings, which other readers skip. The format itself implies CPU time. */
#define GPERFTOOLS_WALL_CLOCK "wcprof: wall-clock time"

/* Writes the samples of one process. The caller checks the stream for errors. */
void gperftools_write(const Profile *profile, const GPtrArray *samples, FILE *out);

bool gperftools_has_header(const uint8_t *bytes, size_t size);
/* Adds such a file's bytes to a profile. */
bool gperftools_decode(Profile *into, const uint8_t *bytes, size_t size, GError **error);
