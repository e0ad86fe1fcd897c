/* Threads that a reader can take as one. A pool's idle threads are a set for each place where
 * they rest, and the others are a set apart: so a thread that works is never averaged away, even
 * among hundreds of the same name. */
#pragma once

#include "analysis/grouping.h"

typedef struct {
    Group *time;
    char *name;       /* "main", "worker-*"; "PROCESS/THREAD" if the profile has many processes */
    unsigned threads; /* that have an id */
    bool idle;
} ThreadSet;

typedef enum {
    SETS_OF_POOLS,
    SETS_OF_IDLE_POOLS, /* each thread that is not idle stands alone */
    SETS_OF_ONE,
} ThreadSetSize;

/* An array that owns its sets, with those first that are most likely to matter. */
GPtrArray *profile_thread_sets(const Profile *profile, ThreadSetSize size);

/* For a Group by key_thread: labels with the name that it had for most of its time. */
const Labels *thread_usual_labels(const Group *thread);
