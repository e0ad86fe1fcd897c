/* What a profile knows beyond its totals: who held locks, stalls, and when processes ran. */
#pragma once

#include "profile/profile.h"

/* Each appends whole lines, at most `most` of them after a heading, or nothing. */
void findings_holders(const Profile *profile, unsigned most, GString *text);
void findings_stalls(const Profile *profile, unsigned most, GString *text);
void findings_lifetimes(const Profile *profile, GString *text);

/* "200 ms at 12:00:03.2 (+10.0 s), app (thread 12)", and "running at rotate_log (log.c:10) < main".
 * The caller frees each. */
char *phrase_stall_time(const Profile *profile, const Stall *stall);
char *phrase_stall(const Stall *stall);
