#include "target/last_run.h"

#include "base/clock.h"
#include "base/fd.h"
#include "target/errand.h"
#include "target/proc.h"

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
    Errand errand; /* a CpuClock for each CPU */
};

static int64_t read_stamp_ns(Fd sched)
{
    char text[256] = "";
    if (pread(sched, text, sizeof text - 1, 0) <= 0)
        return -1;
    /* The first line holds the thread's name, which is too short to pass for this. */
    const char *line = strstr(text, "\nse.exec_start     ");
    int64_t ms, ns;
    if (!line || sscanf(line, "%*s : %12" SCNd64 ".%6" SCNd64, &ms, &ns) != 2)
        return -1;
    return ms * NS_PER_MS + ns;
}

static void visit_cpus(G_GNUC_UNUSED const void *input, void *results)
{
    CpuClock *clocks = results;
    g_auto(Fd) sched = open("/proc/self/sched", O_RDONLY);
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < MIN(count, MOST_CPUS); cpu++) {
        cpu_set_t only[MOST_CPUS / CPU_SETSIZE] = {0};
        CPU_SET_S(cpu, sizeof only, only);
        if (sched_setaffinity(0, sizeof only, only))
            continue;
        clock_read_ns(CLOCK_THREAD_CPUTIME_ID); /* which renews the stamp */
        int64_t stamp_ns = read_stamp_ns(sched);
        clocks[cpu] = (CpuClock){stamp_ns - clock_now_ns(), stamp_ns > 0};
    }
}

TaskClocks *task_clocks_read(void)
{
    TaskClocks *clocks = g_new(TaskClocks, 1);
    clocks->errand = errand_run(visit_cpus, NULL, MOST_CPUS * sizeof(CpuClock), TIMEOUT_MS);
    return clocks;
}

void task_clocks_free(TaskClocks *clocks)
{
    errand_clear(&clocks->errand);
    g_free(clocks);
}

int64_t time_since_last_run(const TaskClocks *clocks, pid_t pid, pid_t tid, int cpu)
{
    const CpuClock *by_cpu = clocks->errand.results;
    if (cpu < 0 || cpu >= MOST_CPUS || !by_cpu[cpu].known)
        return -1;
    g_auto(Fd) sched = proc_open(pid, tid, "sched", O_RDONLY);
    int64_t stamp_ns = read_stamp_ns(sched);
    int64_t since_ns = clock_now_ns() + by_cpu[cpu].ahead_ns - stamp_ns;
    return stamp_ns > 0 ? MAX(since_ns, 0) : -1;
}
