/* Processes' root directories, held open. All that have the same root share one descriptor, so
 * that thousands of processes fit under any limit. Any thread may call these. */
#pragma once

#include <sys/types.h>

/* An O_PATH descriptor, or -1. */
int shared_root_open(pid_t pid, pid_t tid);
/* The same descriptor, for one more user to close. */
int shared_root_keep(int fd);
void shared_root_close(int fd);
