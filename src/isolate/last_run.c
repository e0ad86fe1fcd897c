#include "isolate/last_run.h"

#include "base/clock.h"
#include "base/fd.h"
#include "isolate/child_job.h"
#include "procfs/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

enum {
    TIMEOUT_MS = 1000, /* a real-time thread may keep us off a CPU */
    MOST_CPUS = 8192,
};

typedef struct {
    int64_t ahead_ns; /* of CLOCK_MONOTONIC */
    bool known;
} CpuClock;

struct TaskClocks {
    ChildJob job; /* a CpuClock for each CPU */
};

/* Each label is longer than a thread's name, which the first line holds. */
static int64_t parse_ms(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    int64_t ms, ns;
    if (!line || sscanf(line, "%*s : %12" SCNd64 ".%6" SCNd64, &ms, &ns) != 2)
        return -1;
    return ms * NS_PER_MS + ns;
}

LastRun last_run_parse(const char *text)
{
    return (LastRun){parse_ms(text, "\nse.exec_start    "),
                     parse_ms(text, "\nse.sum_exec_runtime ")};
}

LastRun last_run_read(pid_t pid, pid_t tid)
{
    g_auto(Fd) sched = proc_open(pid, tid, "sched", O_RDONLY);
    char start[512];
    ssize_t length = read(sched, start, sizeof start - 1);
    start[MAX(length, 0)] = '\0';
    return last_run_parse(start);
}

static void visit_cpus(G_GNUC_UNUSED const void *input, void *results)
{
    CpuClock *clocks = results;
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < MIN(count, MOST_CPUS); cpu++) {
        cpu_set_t only[MOST_CPUS / CPU_SETSIZE] = {0};
        CPU_SET_S(cpu, sizeof only, only);
        if (sched_setaffinity(0, sizeof only, only))
            continue;
        clock_read_ns(CLOCK_THREAD_CPUTIME_ID); /* which renews the stamp */
        int64_t stamp_ns = last_run_read(getpid(), getpid()).stamp_ns;
        clocks[cpu] = (CpuClock){stamp_ns - clock_now_ns(), stamp_ns > 0};
    }
}

TaskClocks *task_clocks_read(void)
{
    TaskClocks *clocks = g_new(TaskClocks, 1);
    clocks->job = child_job_run(visit_cpus, NULL, MOST_CPUS * sizeof(CpuClock), TIMEOUT_MS);
    return clocks;
}

void task_clocks_free(TaskClocks *clocks)
{
    child_job_clear(&clocks->job);
    g_free(clocks);
}

int64_t last_run_age_ns(LastRun run, const TaskClocks *clocks, int cpu)
{
    const CpuClock *by_cpu = clocks->job.results;
    if (run.stamp_ns <= 0 || cpu < 0 || cpu >= MOST_CPUS || !by_cpu[cpu].known)
        return -1;
    int64_t age_ns = clock_now_ns() + by_cpu[cpu].ahead_ns - run.stamp_ns;
    return MAX(age_ns, 0);
}
