#include "capture/cpu_time.h"

#include "base/clock.h"
#include "capture/perf/method.h"
#include "procfs/cgroup.h"
#include "procfs/mounts.h"

#include <unistd.h>

/* A process may be moved, and a quota set, at any time. */
static const int64_t QUOTAS_LAST_NS = 2 * NS_PER_S;
/* The cause of a shorter wait is not worth reading another file, and no cause is at each tick. */
static const int64_t SHORT_QUEUE_NS = 200 * NS_PER_US, SWITCHES_LAST_NS = 100 * NS_PER_MS;

struct Quotas {
    Watch *watch;
    char *cgroups; /* the text of that file */
    GPtrArray *directories;
    int64_t listed_ns, read_ns;
    int64_t last_sum_ns;  /* over those */
    int64_t throttled_ns; /* since they were first read */
};

static void quotas_clear(void *data)
{
    Quotas *quotas = data;
    g_hash_table_remove(quotas->watch->quotas, quotas->cgroups);
    g_ptr_array_unref(quotas->directories);
    g_free(quotas->cgroups);
}

void quotas_unref(Quotas *quotas)
{
    g_rc_box_release_full(quotas, quotas_clear);
}

static int64_t add_up_throttling(const GPtrArray *directories)
{
    int64_t sum_ns = 0;
    for (size_t i = 0; i < directories->len; i++)
        sum_ns += cgroup_throttled_ns(directories->pdata[i]);
    return sum_ns;
}

static void read_quotas(Quotas *quotas)
{
    Watch *watch = quotas->watch;
    if (quotas->read_ns == watch->now_ns)
        return;
    quotas->read_ns = watch->now_ns;
    int64_t sum_ns = add_up_throttling(quotas->directories);
    quotas->throttled_ns += MAX(sum_ns - quotas->last_sum_ns, 0);
    quotas->last_sum_ns = sum_ns;
    if (watch->now_ns < quotas->listed_ns + QUOTAS_LAST_NS)
        return;
    if (!watch->mounts) {
        g_autofree char *text = proc_read(getpid(), getpid(), "mountinfo", NULL);
        watch->mounts = mounts_parse(text);
    }
    g_ptr_array_unref(quotas->directories);
    quotas->directories = cgroup_quota_directories(quotas->cgroups, watch->mounts);
    quotas->listed_ns = watch->now_ns;
    quotas->last_sum_ns = add_up_throttling(quotas->directories);
}

static Quotas *find_quotas(Watch *watch, const char *cgroups)
{
    Quotas *quotas = g_hash_table_lookup(watch->quotas, cgroups);
    if (quotas)
        return g_rc_box_acquire(quotas);
    quotas = g_rc_box_new(Quotas);
    *quotas = (Quotas){watch, g_strdup(cgroups), .directories = g_ptr_array_new()};
    g_hash_table_insert(watch->quotas, quotas->cgroups, quotas);
    return quotas;
}

/* For how long the process's cgroups have been throttled, from some start. */
static int64_t read_throttled_ns(const WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    Watch *watch = process->watch;
    if (!process->quotas || watch->now_ns >= process->quotas_found_ns + QUOTAS_LAST_NS) {
        g_autofree char *cgroups = proc_read(process->pid, thread->tid, "cgroup", NULL);
        Quotas *old = process->quotas;
        process->quotas = find_quotas(watch, cgroups ? cgroups : "");
        process->quotas_found_ns = watch->now_ns;
        g_clear_pointer(&old, quotas_unref);
    }
    read_quotas(process->quotas);
    return process->quotas->throttled_ns;
}

/* The share of the thread's latest waits for a CPU that followed a wake-up. */
static double woken_share(WatchedThread *thread, int64_t queued_ns, uint64_t waits)
{
    CpuTimeState *state = &thread->cpu_time;
    int64_t now_ns = thread->process->watch->now_ns;
    if (waits <= 1 && state->blocked_ns >= state->sent_ns)
        return 1;
    if (waits <= 2 && state->blocked_ns < state->sent_ns)
        return 0; /* it was running when the first of them began */
    if (now_ns > state->blocked_ns + NS_PER_S)
        return 0; /* no wait of its has been seen, to which that time could go */
    if (queued_ns <= SHORT_QUEUE_NS || now_ns < state->switches_read_ns + SWITCHES_LAST_NS)
        return state->woken_share;
    state->switches_read_ns = now_ns;
    g_autofree char *status = proc_read(thread->process->pid, thread->tid, "status", NULL);
    int64_t blocks = proc_field_number(status, "voluntary_ctxt_switches", 10);
    int64_t preemptions = proc_field_number(status, "nonvoluntary_ctxt_switches", 10);
    int64_t woken = blocks - state->blocks, all = woken + preemptions - state->preemptions;
    state->blocks = blocks;
    state->preemptions = preemptions;
    if (status && all > 0)
        state->woken_share = CLAMP((double)woken / (double)all, 0, 1);
    return state->woken_share;
}

void cpu_time_start(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    const SchedStat *sched = &thread->sched;
    /* All the counts of a thread that has just been born are of watched time. */
    int64_t unseen_ns = clock_now_ns() - watch->previous_ns + COUNT_LAG_NS;
    bool is_newborn = !watch->attaching && sched->run_ns + sched->wait_ns < unseen_ns;
    thread->cpu_time.sent = is_newborn ? (SchedStat){0} : *sched;
    thread->cpu_time.sent_ns = is_newborn ? watch->previous_ns : watch->now_ns;
    thread->cpu_time.throttled_ns = -1;
    thread->cpu_time.woken_share = 1;
}

static CpuTime count_since_last(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    CpuTimeState *state = &thread->cpu_time;
    if (thread->state != STATE_RUNNING)
        state->blocked_ns = watch->previous_ns;
    const SchedStat before = state->sent, *now = &thread->sched;
    if (watch->attaching) {
        cpu_time_start(thread);
        if (thread->stat.state == STATE_RUNNING)
            state->throttled_ns = read_throttled_ns(thread);
        return (CpuTime){0};
    }
    if (now->run_ns == before.run_ns && now->wait_ns == before.wait_ns)
        return (CpuTime){0};

    /* A wait may have begun before the watch did, and an exec can bring another thread's counts. */
    int64_t most_ns = clock_now_ns() - state->sent_ns + COUNT_LAG_NS;
    int64_t queued_ns = CLAMP(now->wait_ns - before.wait_ns, 0, most_ns);
    CpuTime time = {.on_cpu_ns = CLAMP(now->run_ns - before.run_ns, 0, most_ns)};
    time.woken_ns = (int64_t)(woken_share(thread, queued_ns, now->times_run - before.times_run) *
                              (double)queued_ns);
    time.preempted_ns = queued_ns - time.woken_ns + state->held_ns;
    state->held_ns = 0;
    if (queued_ns > SHORT_QUEUE_NS || thread->process->quotas) {
        const Quotas *known = thread->process->quotas;
        int64_t since_ns = state->throttled_ns >= 0 ? state->throttled_ns
                           : known                  ? known->throttled_ns
                                                    : INT64_MAX;
        state->throttled_ns = read_throttled_ns(thread);
        time.throttled_ns = CLAMP(state->throttled_ns - since_ns, 0, queued_ns);
    }
    state->sent = *now;
    state->sent_ns = watch->now_ns;
    return time;
}

CpuTime cpu_time_send(WatchedThread *thread)
{
    CpuTime time = count_since_last(thread);
    perf_send_losses(thread, &time); /* first, since the samples so far divide a count */
    if (time.on_cpu_ns || time.woken_ns || time.preempted_ns)
        watch_send(thread, (Event){EVENT_CPU_TIME, .cpu_time = time});
    return time;
}
