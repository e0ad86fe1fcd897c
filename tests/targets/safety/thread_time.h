/* A load that is measured in this does as much on a busy machine as on a quiet one. */
#pragma once

#include <time.h>

static inline double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}
