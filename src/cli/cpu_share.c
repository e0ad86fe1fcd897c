#include "cli/cpu_share.h"

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>

static const double WEIGHT_PER_NICE_STEP = 1.25;

CpuShare cpu_share_new(double share)
{
    bool user_chose = getpriority(PRIO_PROCESS, 0);
    return (CpuShare){.share = user_chose ? 0 : share};
}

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
    if (share->share <= 0 || clock_now_ns() < share->next_check_ns)
        return;
    share->next_check_ns = clock_now_ns() + NS_PER_S;
    int nice = 0;
    for (double weight = count_runnable() * share->share;
         weight > WEIGHT_PER_NICE_STEP && nice > PRIO_MIN; nice--)
        weight /= WEIGHT_PER_NICE_STEP;
    setpriority(PRIO_PROCESS, 0, nice);
    setpriority(PRIO_PROCESS, tid, nice);
}
