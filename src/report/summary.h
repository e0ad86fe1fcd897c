/* One screen on where the time went. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

void summary_print(const Profile *profile, FILE *out);
