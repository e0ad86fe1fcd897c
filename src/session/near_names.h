/* What the user may have meant by a name that matches nothing. */
#pragma once

#include <glib.h>

/* The few keys of the set that are most like `wanted`, as "a, b, c". The caller frees it. */
char *near_names(const char *wanted, GHashTable *names);
