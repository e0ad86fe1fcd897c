/* Compares a profile with a base. */
#pragma once

#include "profile/profile.h"

/* Stretches the base's times to the profile's duration. */
bool diff_scale_base(Profile *base, const Profile *profile, GError **error);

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
