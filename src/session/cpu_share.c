#include "session/cpu_share.h"

#include "base/clock.h"
#include "isolate/worker.h"
#include "procfs/listing.h"

#include <glib.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static const double WEIGHT_PER_NICE_STEP = 1.25;
/* wcprof weighs as much as this part of the threads that compete for one CPU. */
static const double SHARE = 0.35;
static const double OVERLOAD_PER_CPU = 8;

static int count_runnable(void)
{
    g_autofree char *load = NULL;
    int runnable = 0;
    if (g_file_get_contents("/proc/loadavg", &load, NULL, NULL))
        sscanf(load, "%*s %*s %*s %9d", &runnable);
    return runnable;
}

static bool renice(int nice)
{
    if (setpriority(PRIO_PROCESS, 0, nice))
        return false;
    g_autoptr(GArray) threads = proc_list_threads(getpid());
    for (size_t i = 0; i < threads->len; i++)
        setpriority(PRIO_PROCESS, g_array_index(threads, pid_t, i), nice);
    g_autoptr(GArray) children = proc_list_children(getpid(), 0);
    for (size_t i = 0; i < children->len; i++)
        if (worker_is_own(g_array_index(children, pid_t, i)))
            setpriority(PRIO_PROCESS, g_array_index(children, pid_t, i), nice);
    return true;
}

void cpu_share_keep(CpuShare *share)
{
    if (clock_now_ns() < share->next_check_ns)
        return;
    share->next_check_ns = clock_now_ns() + 250 * NS_PER_MS;
    double load = (double)count_runnable() / get_nprocs();
    share->is_overloaded = load > OVERLOAD_PER_CPU;
    int nice = 0;
    for (double weight = load * SHARE; weight > WEIGHT_PER_NICE_STEP && nice > PRIO_MIN; nice--)
        weight /= WEIGHT_PER_NICE_STEP;
    if (nice != share->nice && getpriority(PRIO_PROCESS, 0) == share->nice && renice(nice))
        share->nice = nice;
}
