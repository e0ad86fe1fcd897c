/* The flame graph: one page that holds its own script, style and data, and works offline. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

/* `base` is the profile to compare with, from diff_prepare_base, or NULL. The caller checks the
 * stream for errors. */
void html_write(const Profile *profile, const Profile *base, FILE *out);
