/* Keeps a part of a saved profile, and notes how much is left out. */
#pragma once

#include "profile/profile.h"

/* Fails if the filter's `focus` or `ignore` is not a regular expression. */
bool profile_narrow(Profile *profile, const Filter *filter, GError **error);
