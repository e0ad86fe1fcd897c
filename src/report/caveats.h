/* What a reader should know before trusting a profile. */
#pragma once

#include "profile/profile.h"

/* An array of sentences, each with its cure where there is one. */
GPtrArray *profile_caveats(const Profile *profile);
