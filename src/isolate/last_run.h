/* How long ago a thread last ran, even if that was before wcprof came.
 * The scheduler stamps each thread with its CPU's task clock, which leaves out stolen time and so
 * differs from CPU to CPU. The only way to read that clock is to run there. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct TaskClocks TaskClocks;

TaskClocks *task_clocks_read(void);
void task_clocks_free(TaskClocks *clocks);

/* From a thread's `sched`. Both are -1 if that cannot be read. */
typedef struct {
    int64_t stamp_ns; /* when it last ran, on the clock of its CPU */
    int64_t run_ns;   /* as in schedstat */
} LastRun;

LastRun last_run_parse(const char *text);
LastRun last_run_read(pid_t pid, pid_t tid);
/* The time since then, or -1 if that cannot be known. */
int64_t last_run_age_ns(LastRun run, const TaskClocks *clocks, int cpu);
