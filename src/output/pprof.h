/* The pprof format, in which profiles are saved. docs/profile.md describes it. */
#pragma once

#include "profile/profile.h"

/* The gzipped profile. */
GBytes *pprof_encode(const Profile *profile);
