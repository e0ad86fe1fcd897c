/* How long ago a thread last ran, even if that was before wcprof came.
 * The scheduler stamps each thread with its CPU's task clock, which leaves out stolen time and so
 * differs from CPU to CPU. The only way to read that clock is to run there. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct TaskClocks TaskClocks;

TaskClocks *task_clocks_read(void);
void task_clocks_free(TaskClocks *clocks);

/* The time since a thread last ran on `cpu`, or -1 if that cannot be known. */
int64_t time_since_last_run(const TaskClocks *clocks, pid_t pid, pid_t tid, int cpu);
