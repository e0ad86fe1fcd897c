/* The cgroup freezer, which `docker pause` and `systemctl freeze` use. A frozen thread looks like
 * any other that sleeps. */
#pragma once

#include <glib.h>

/* The directory of a frozen cgroup among those in the text of a thread's `cgroup` file, or NULL.
 * The caller frees it. `mounts` are wcprof's own. */
char *freezer_find(const char *cgroups, const GArray *mounts);
