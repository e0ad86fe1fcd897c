/* Reads saved profiles, whoever wrote them. */
#pragma once

#include "profile/profile.h"

/* Adds a file in the pprof or the gperftools format to a profile, so reading several merges them.
 * After a failure the profile holds a part. The path "-" is standard input. `sample_type` names
 * the column to read, or is NULL. */
bool profile_read(Profile *into, const char *path, const char *sample_type, GError **error);
/* The same, from bytes that are not compressed. */
bool profile_decode(Profile *into, const uint8_t *bytes, size_t size, const char *sample_type,
                    GError **error);
