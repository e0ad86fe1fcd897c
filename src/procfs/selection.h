/* Processes chosen by what they are, rather than by id: --all, --name and --cgroup. */
#pragma once

#include "procfs/proc.h"

/* All zeros chooses nothing. A process must match one of the names and one of the cgroups. */
typedef struct {
    bool all;
    char **names, **cgroups; /* NULL-terminated; NULL for any */
} Selection;

bool selection_is_set(const Selection *selection);
void selection_clear(Selection *selection);
/* Such as "all processes" or "processes named nginx*". The caller frees it. */
char *selection_describe(const Selection *selection);

/* Whether a live process of user space matches. wcprof and its helpers never do. */
bool selection_matches(const Selection *selection, pid_t pid, const ThreadStat *leader);

/* The file name of a process's program; "" if that is hidden. The caller frees it. */
char *selection_program_name(pid_t pid);
/* `name` is the kernel's, which is cut at 15 bytes. */
bool selection_name_matches(const char *glob, const char *name, const char *program);
/* `text` is that of /proc/PID/cgroup. A cgroup includes those below it. `path` is as that file has
 * it, or under /sys/fs/cgroup; without a leading slash it may begin at any depth. */
bool selection_cgroup_matches(const char *path, const char *text);
