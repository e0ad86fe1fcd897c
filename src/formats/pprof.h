/* The pprof format, in which profiles are saved. docs/profile.md describes it. */
#pragma once

#include "profile/profile.h"

/* The gzipped profile. */
GBytes *pprof_encode(const Profile *profile);

/* Each adds the samples that the filter accepts to a profile, so reading several merges them.
 * After a failure the profile holds a part. The path "-" is standard input. */
bool pprof_read(Profile *into, const char *path, const Filter *filter, GError **error);
/* From bytes that are not compressed. */
bool pprof_decode(Profile *into, const uint8_t *bytes, size_t size, const Filter *filter,
                  GError **error);
