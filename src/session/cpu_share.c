#include "session/cpu_share.h"

#include "base/clock.h"

#include <glib.h>
#include <stdio.h>
#include <sys/resource.h>

static const double WEIGHT_PER_NICE_STEP = 1.25;

static int count_runnable(void)
{
    g_autofree char *load = NULL;
    int runnable = 0;
    if (g_file_get_contents("/proc/loadavg", &load, NULL, NULL))
        sscanf(load, "%*s %*s %*s %9d", &runnable);
    return runnable;
}

void cpu_share_keep(CpuShare *share, pid_t tid)
{
    if (clock_now_ns() < share->next_check_ns)
        return;
    share->next_check_ns = clock_now_ns() + NS_PER_S;
    if (getpriority(PRIO_PROCESS, 0) != share->nice)
        return;
    int nice = 0;
    for (double weight = count_runnable() * share->share;
         weight > WEIGHT_PER_NICE_STEP && nice > PRIO_MIN; nice--)
        weight /= WEIGHT_PER_NICE_STEP;
    if (nice == share->nice || setpriority(PRIO_PROCESS, 0, nice))
        return;
    setpriority(PRIO_PROCESS, tid, nice);
    share->nice = nice;
}
