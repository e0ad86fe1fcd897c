/* The /proc files that are read again and again for one thread. They stay open while descriptors
 * last: that is several times cheaper, and an open file never passes to a thread that reuses the
 * id. A read that fails leaves errno set. */
#pragma once

#include "procfs/proc.h"

typedef enum {
    FILE_SCHEDSTAT,
    FILE_STAT,
    FILE_SYSCALL,
    FILE_CHILDREN,
    FILE_COUNT,
} ThreadFile;

typedef struct {
    pid_t pid, tid;
    int keep_below; /* descriptors from this number up are closed after each read */
    int fds[FILE_COUNT];
} ThreadFiles;

/* Raises this process's descriptor limit, and returns the number for `keep_below`.
 * Call it before any thread starts. */
int thread_files_make_room(void);

ThreadFiles thread_files_new(pid_t pid, pid_t tid, int keep_below);
/* Closes all but schedstat, which is all that an idle thread needs. */
void thread_files_rest(ThreadFiles *files);
void thread_files_close(ThreadFiles *files);

bool thread_read_stat(ThreadFiles *files, ThreadStat *stat);
bool thread_read_schedstat(ThreadFiles *files, SchedStat *sched);
bool thread_read_syscall(ThreadFiles *files, SyscallStat *blocked);
/* Of pid_t; empty if the thread has gone. */
GArray *thread_read_children(ThreadFiles *files);
