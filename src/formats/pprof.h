/* The pprof format, in which profiles are saved. docs/profile.md describes it. */
#pragma once

#include "profile/profile.h"

/* The gzipped profile. */
GBytes *pprof_encode(const Profile *profile);

/* Adds a message that is not compressed to a profile; see read.h. */
bool pprof_decode(Profile *into, const uint8_t *bytes, size_t size, const char *sample_type,
                  GError **error);
