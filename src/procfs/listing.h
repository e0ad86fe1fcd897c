/* Lists processes, threads and descriptors. Each list is an array of pid_t, empty if what it was
 * asked of has gone. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The numbered entries of a folder in /proc. */
GArray *proc_list_ids(const char *directory);
GArray *proc_list_processes(void);

/* Oldest first. A leader that has exited still counts. */
GArray *proc_list_threads(pid_t pid);
/* The same, leaving out the first `skipped`. */
GArray *proc_list_later_threads(pid_t pid, int skipped);

/* A kernel built without CONFIG_PROC_CHILDREN does not. */
bool proc_has_children_files(void);
/* A thread's children, oldest first; or the whole process's, if `tid` is 0 or the kernel lacks
 * those files. */
GArray *proc_list_children(pid_t pid, pid_t tid);
