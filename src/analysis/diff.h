/* Compares a profile with a base. */
#pragma once

#include "profile/profile.h"

typedef enum {
    SCALE_AUTO, /* whole runs as they are, and anything else by duration */
    SCALE_DURATION,
    SCALE_NONE,
    SCALE_COUNT,
} Scale;

/* The values of --scale; NULL past the last. */
const char *scale_name(size_t index);

/* Scales the base's times, and notes the factor in it; its duration stays the real one. If its
 * program has another name than the profile's, as app-v1 and app-v2 have, it takes that name. */
bool diff_prepare_base(Profile *base, const Profile *profile, Scale scale, GError **error);

typedef struct {
    const Function *function; /* of either profile: they are matched by name */
    int64_t base_ns, wall_ns;
} FunctionChange;

typedef enum {
    TIME_SELF,
    TIME_TOTAL,
} TimeKind;

/* Takes two arrays from rank_functions. Returns an array of FunctionChange, largest first. */
GArray *diff_functions(const GArray *base_times, const GArray *times, TimeKind kind);
