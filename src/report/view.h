/* What a format is asked to show. */
#pragma once

#include "profile/profile.h"

typedef enum {
    SPLIT_NONE,
    SPLIT_THREAD,
    SPLIT_STATE,
    SPLIT_WAIT,
} Split;

typedef struct {
    const Profile *profile;
    const Profile *base; /* scaled to the profile's duration; NULL unless comparing */
    Split split;
} View;
