/* The cgroup freezer, which `docker pause` and `systemctl freeze` use. A frozen thread looks like
 * any other that sleeps. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The directory of the frozen cgroup that a thread is in, or NULL. The caller frees it.
 * `mounts` are wcprof's own. */
char *freezer_find(pid_t pid, pid_t tid, const GArray *mounts);
