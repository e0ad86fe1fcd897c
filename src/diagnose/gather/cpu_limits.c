#include "diagnose/gather/cpu_limits.h"

#include "procfs/cgroup.h"

#include <sched.h>
#include <sys/resource.h>

enum {
    MOST_CPUS = 8192
};

typedef struct {
    pid_t pid;
    int cpu;
} ReadyThread;

static void find_quota(Lookups *lookups, ProcessEvidence *process, pid_t tid)
{
    g_autofree char *cgroups = proc_read(process->pid, tid, "cgroup", NULL);
    g_autoptr(GPtrArray) directories = cgroup_quota_directories(cgroups, lookups->own_mounts);
    for (unsigned i = 0; i < directories->len; i++) {
        const char *directory = directories->pdata[i];
        double cpus = cgroup_quota_cpus(directory);
        if (cgroup_throttled_ns(directory) > 0 &&
            (!process->cpu.quota_cgroup || cpus < process->cpu.quota_cpus)) {
            process->cpu.quota_cgroup = evidence_text(lookups->evidence, "%s", directory);
            process->cpu.quota_cpus = cpus;
        }
    }
}

/* The ReadyThreads of the machine, by process, wcprof's aside. */
static const GArray *ready_threads(Lookups *lookups)
{
    GArray *ready = g_hash_table_lookup(lookups->arrays, "ready");
    if (ready)
        return ready;
    ready = g_array_new(FALSE, FALSE, sizeof(ReadyThread));
    g_hash_table_insert(lookups->arrays, g_strdup("ready"), ready);
    g_autoptr(GArray) pids = proc_list_processes();
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_autoptr(GArray) tids = proc_list_threads(pid);
        ThreadStat stat;
        for (unsigned j = 0; pid != getpid() && j < tids->len; j++)
            if (proc_read_stat(pid, g_array_index(tids, pid_t, j), &stat) && stat.letter == 'R')
                g_array_append_val(ready, ((ReadyThread){pid, stat.cpu}));
    }
    return ready;
}

static void find_rivals(Lookups *lookups, ProcessEvidence *process, pid_t tid)
{
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(tid, sizeof allowed, allowed);
    g_autofree char *status = proc_read(process->pid, tid, "status", NULL);
    const char *list = proc_field(status, "Cpus_allowed_list") ?: "";
    CpuLimits *cpu = &process->cpu;
    cpu->allowed = evidence_text(lookups->evidence, "%.*s", (int)strcspn(list, "\n"), list);
    cpu->allowed_count = CPU_COUNT_S(sizeof allowed, allowed);
    cpu->nice = getpriority(PRIO_PROCESS, tid);
    cpu->rivals = g_array_new(FALSE, FALSE, sizeof(Party));

    const GArray *ready = ready_threads(lookups);
    pid_t last = 0;
    for (unsigned i = 0; i < ready->len; i++) {
        const ReadyThread *thread = &g_array_index(ready, ReadyThread, i);
        if (thread->pid == process->pid || thread->pid == last ||
            !CPU_ISSET_S(thread->cpu, sizeof allowed, allowed) ||
            !proc_read_stat(thread->pid, thread->pid, &(ThreadStat){0}))
            continue;
        last = thread->pid;
        Party rival = lookups_party(lookups, process->pid, thread->pid, 0);
        g_array_append_val(cpu->rivals, rival);
    }
}

void examine_cpu_limits(Lookups *lookups, ProcessEvidence *process)
{
    pid_t neediest = 0;
    int64_t most_ns = lookups->evidence->watched_ns / 20;
    for (unsigned i = 0; i < process->threads->len; i++) {
        const ThreadEvidence *thread = process->threads->pdata[i];
        if (thread->activity.queued_ns + thread->activity.throttled_ns > most_ns) {
            most_ns = thread->activity.queued_ns + thread->activity.throttled_ns;
            neediest = thread->sampled->labels.tid;
        }
    }
    Activity sum = process_activity(process);
    if (neediest && sum.throttled_ns)
        find_quota(lookups, process, neediest);
    if (neediest && sum.queued_ns > sum.running_ns / 2)
        find_rivals(lookups, process, neediest);
}
