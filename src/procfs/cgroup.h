/* Where a process's cgroups lie, and what their CPU quotas say. `mounts` are wcprof's own. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The directories, of version 1 for this controller and of version 2, that the text of a process's
 * `cgroup` file names. The text may be NULL. */
GPtrArray *cgroup_directories(const char *text, const GArray *mounts, const char *controller);

/* Those of them, and of their ancestors, that have a CPU quota; the innermost first. */
GPtrArray *cgroup_quota_directories(const char *text, const GArray *mounts);
/* How many CPUs the quota in a directory is worth; 0 if there is none. */
double cgroup_quota_cpus(const char *directory);
/* For how long that quota has throttled it, added up over the CPUs. */
int64_t cgroup_throttled_ns(const char *directory);
