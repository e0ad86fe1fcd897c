/* What pprof has no field for travels in its comments, as "key: value". */
#pragma once

#include "profile/profile.h"

/* An array of strings. */
GPtrArray *pprof_comments(const Profile *profile);
/* Adds one comment to the profile, unless it is not wcprof's. Refuses a later format. */
bool pprof_comment_parse(Profile *profile, const char *comment, GError **error);
