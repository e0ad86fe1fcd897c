#include "session/cpu_share.h"

#include "base/clock.h"
#include "isolate/worker.h"
#include "procfs/listing.h"

#include <glib.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static const double WEIGHT_PER_NICE_STEP = 1.25;
/* wcprof weighs as much as this part of the threads that compete for one CPU. */
static const double SHARE = 0.35;
static const double OVERLOAD_PER_CPU = 8;
/* Beyond this, even the lowest nice value leaves each step waiting for a large part of a second. */
static const double REAL_TIME_PER_CPU = 100;

static int count_runnable(void)
{
    g_autofree char *load = NULL;
    int runnable = 0;
    if (g_file_get_contents("/proc/loadavg", &load, NULL, NULL))
        sscanf(load, "%*s %*s %*s %9d", &runnable);
    return runnable;
}

static bool set_priority(pid_t tid, int nice, bool real_time, bool was_real_time)
{
    if (real_time != was_real_time)
        sched_setscheduler(tid, real_time ? SCHED_RR : SCHED_OTHER,
                           &(struct sched_param){real_time});
    return !setpriority(PRIO_PROCESS, tid, nice);
}

static void set_for_all(CpuShare *share, int nice, bool real_time)
{
    if (!set_priority(0, nice, real_time, share->is_real_time))
        return;
    g_autoptr(GArray) threads = proc_list_threads(getpid());
    g_autoptr(GArray) children = proc_list_children(getpid(), 0);
    for (size_t i = 0; i < children->len; i++)
        if (worker_is_own(g_array_index(children, pid_t, i)))
            g_array_append_val(threads, g_array_index(children, pid_t, i));
    for (size_t i = 0; i < threads->len; i++)
        set_priority(g_array_index(threads, pid_t, i), nice, real_time, share->is_real_time);
    share->nice = nice;
    share->is_real_time = real_time;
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
    bool real_time = load > REAL_TIME_PER_CPU;
    if ((nice != share->nice || real_time != share->is_real_time) &&
        getpriority(PRIO_PROCESS, 0) == share->nice &&
        (share->is_real_time || sched_getscheduler(0) == SCHED_OTHER))
        set_for_all(share, nice, real_time);
}
