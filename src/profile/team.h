/* Threads that a reader can take as one. A pool's idle threads are a team for each place where
 * they rest, and the others are a team apart: so a thread that works is never averaged away, even
 * among hundreds of the same name. */
#pragma once

#include "profile/grouping.h"

typedef struct {
    Group *time;
    char *name;       /* "main", "worker-*"; "PROCESS/THREAD" if the profile has many processes */
    unsigned threads; /* that have an id */
    bool idle;
} Team;

typedef enum {
    TEAMS_OF_POOLS,
    TEAMS_OF_IDLE_POOLS, /* each thread that is not idle stands alone */
    TEAMS_OF_ONE,
} TeamSize;

/* An array that owns its teams, with those first that are most likely to matter. */
GPtrArray *profile_teams(const Profile *profile, TeamSize size);
