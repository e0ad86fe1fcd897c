/* What a format is asked to show. */
#pragma once

#include "profile/profile.h"

typedef enum {
    SPLIT_NONE,
    SPLIT_THREAD,
    SPLIT_PROCESS,
    SPLIT_STATE,
    SPLIT_MODE,
    SPLIT_WAIT,
    SPLIT_HOLDER,
    SPLIT_COUNT,
} Split;

/* The values of --by, from SPLIT_THREAD on; NULL past the last. */
static inline const char *split_name(size_t index)
{
    return (const char *[SPLIT_COUNT]){
        "thread", "process", "state", "mode", "wait", "holder"}[index];
}

typedef struct {
    const Profile *profile;
    const Profile *base; /* see diff_prepare_base; NULL unless comparing */
    Split split;
} View;
