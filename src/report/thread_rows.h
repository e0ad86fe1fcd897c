/* The body of the summary: each thread or pool, with the places where its time went. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

/* In at most this many lines, which must be 4 or more. */
void thread_rows_print(const Profile *profile, unsigned lines, FILE *out);
