#include "timeline/cpu_account.h"

enum {
    /* With this many periods of running, a thread has almost surely been sampled. */
    PERIODS_FOR_A_SAMPLE = 4,
    /* Ticks miss many short runs, because those yield to the sampler. */
    MOST_SAMPLE_WEIGHT = 3,
};

void cpu_account_count(CpuAccount *account, const CpuTime *time)
{
    int64_t queued_ns = time->woken_ns + time->preempted_ns;
    account->runnable_ns += time->on_cpu_ns + queued_ns;
    account->owed_ns += time->on_cpu_ns;
    account->owed_queue_ns += MAX(queued_ns - account->presumed_queue_ns, 0);
    account->presumed_queue_ns = account->uncounted_ns = 0;
    account->recent_queue_ns += queued_ns;
    account->recent_throttled_ns += time->throttled_ns;
}

void cpu_account_note_sample(CpuAccount *account, int64_t stands_for_ns)
{
    account->uncounted_ns += stands_for_ns;
}

static void update_queue(CpuAccount *account, const Stretch *stretch)
{
    if (stretch->queued_for_ns > account->presumed_queue_ns) {
        account->owed_queue_ns += stretch->queued_for_ns - account->presumed_queue_ns;
        account->presumed_queue_ns = stretch->queued_for_ns;
    }
    if (account->recent_queue_ns)
        account->throttled_share =
            (double)account->recent_throttled_ns / (double)account->recent_queue_ns;
    account->recent_queue_ns = account->recent_throttled_ns = 0;
}

/* The whole life of a thread that came and went, with next to nothing counted. */
static TimeSplit split_by_samples(const CpuAccount *account, const Stretch *stretch)
{
    TimeSplit split = stretch->sampled;
    int64_t rest_ns = MAX(stretch->length_ns - split.on_cpu_ns - split.blocked_ns, 0);
    if (stretch->has_running_stack)
        split.queued_ns = MAX(split.queued_ns, MIN(account->owed_queue_ns, rest_ns));
    return split;
}

/* For time that no count explains, in a thread that was never found blocked. A little is from
 * counts that lag, or leave out what a hypervisor takes. Much is a wait for a CPU that goes on. */
static void share_out(TimeSplit *split, int64_t rest_ns, int64_t sampled_ns, int64_t period_ns)
{
    int64_t ran_ns = MAX(split->on_cpu_ns, sampled_ns);
    double share = rest_ns > ran_ns / 2 + 2 * period_ns + COUNT_LAG_NS ? 0
                   : split->queued_ns ? (double)ran_ns / (double)(ran_ns + split->queued_ns)
                                      : 1;
    int64_t on_cpu_ns = (int64_t)(share * (double)rest_ns);
    split->on_cpu_ns += on_cpu_ns;
    split->queued_ns += rest_ns - on_cpu_ns;
}

/* What others have drawn of the thread's part of the pool, and have yet to run for. */
static int64_t lent_ns(const CpuAccount *account)
{
    return MAX(account->pooled_ns - MAX(*account->pool_ns, 0), 0);
}

static int64_t wanted_on_cpu_ns(const CpuAccount *account, const Stretch *stretch)
{
    int64_t sampled_ns = stretch->sampled.on_cpu_ns, own_ns = account->owed_ns - lent_ns(account);
    if (!stretch->has_running_stack && stretch->sampled.blocked_ns &&
        stretch->end == STRETCH_GOES_ON)
        return 0; /* until there is a stack for it */
    if (account->is_exact)
        return own_ns;
    if (!stretch->is_counted || !stretch->has_running_stack || !stretch->sampled.blocked_ns)
        return sampled_ns;
    int64_t pool_ns = *account->pool_ns - account->pooled_ns + account->owed_ns;
    return MAX(CLAMP(pool_ns, sampled_ns / 2, MOST_SAMPLE_WEIGHT * sampled_ns), own_ns);
}

static void update_pool(CpuAccount *account, const Stretch *stretch)
{
    int64_t pooled_ns = !stretch->is_counted ? 0
                        : account->is_exact  ? MIN(account->owed_ns, lent_ns(account))
                                             : account->owed_ns;
    *account->pool_ns += pooled_ns - account->pooled_ns;
    account->pooled_ns = pooled_ns;
}

TimeSplit cpu_account_split(CpuAccount *account, const Stretch *stretch)
{
    update_queue(account, stretch);
    account->is_exact |= account->runnable_ns + account->presumed_queue_ns >=
                         PERIODS_FOR_A_SAMPLE * account->period_ns;
    bool exits = stretch->end == STRETCH_ENDS_THREAD;
    if (exits && !account->is_exact && !account->has_split)
        return split_by_samples(account, stretch);
    account->has_split = true;
    if (exits)
        account->owed_ns += account->uncounted_ns;

    int64_t length_ns = stretch->length_ns;
    TimeSplit split = {.on_cpu_ns = CLAMP(wanted_on_cpu_ns(account, stretch), 0, length_ns)};
    split.queued_ns = MIN(account->owed_queue_ns, length_ns - split.on_cpu_ns);
    account->owed_ns -= split.on_cpu_ns;
    account->owed_queue_ns -= split.queued_ns;
    update_pool(account, stretch);

    int64_t rest_ns = length_ns - split.on_cpu_ns - split.queued_ns;
    if (stretch->sampled.blocked_ns) {
        split.blocked_ns = rest_ns;
        return split;
    }
    share_out(&split, rest_ns, account->is_exact ? 0 : stretch->sampled.on_cpu_ns,
              account->period_ns);
    return split;
}
