#include "diagnose/judge/trouble.h"

#include "base/clock.h"

enum {
    LONG_WAIT_MS = 50
};

int64_t wait_age_ns(const ThreadEvidence *thread)
{
    if (thread->wait.age_ns)
        return thread->wait.age_ns;
    if (thread->wait.wakes_often && thread->activity.stayed_in_lock)
        return MAX(thread->blocked_ns, thread->activity.watched_ns);
    return thread->blocked_ns;
}

bool has_waited_long(const ThreadEvidence *thread)
{
    int64_t age_ns = wait_age_ns(thread);
    const Activity *activity = &thread->activity;
    if (thread->wait.blocks_loop) /* then the wait's whole length counts, past and future */
        age_ns = MAX(MAX(age_ns, 0) + thread->wait.sleep_ns,
                     activity->watched_ns - activity->running_ns - activity->other_waits_ns);
    if (age_ns < 0 && !activity->changed)
        age_ns = activity->watched_ns;
    return age_ns >= LONG_WAIT_MS * NS_PER_MS;
}

/* An idle server's timer is caught running now and then; once says nothing. */
static bool is_awake(const ThreadEvidence *thread)
{
    const Activity *activity = &thread->activity;
    if (activity->ticks <= 1)
        return thread->wait.kind == WAIT_NONE;
    /* It is back in its loop, but has spent the watch on a request. */
    if (thread->wait.takes_input && activity->other_waits_ns * 5 >= activity->watched_ns)
        return true;
    return activity->awake_ticks > 1 && activity->awake_ticks * 50 >= activity->ticks &&
           (!activity->running_ns || activity_on_cpu_ns(activity) * 50 >= activity->watched_ns ||
            activity->running_ns * 2 >= activity->watched_ns);
}

/* `parks_for_work`: its process gives reason to take a wait on a condition as one for work. */
static FindingKind trouble_of(const ThreadReport *thread, bool parks_for_work)
{
    const Wait *wait = thread->wait;
    if (wait->kind == WAIT_FROZEN || wait->kind == WAIT_STOPPED)
        return wait->kind == WAIT_FROZEN ? FINDING_FROZEN : FINDING_STOPPED;
    if (wait->dead_owner)
        return FINDING_DEAD_OWNER;
    if (thread->seen->activity.spinning)
        return FINDING_SPINNING;
    if (thread->held_up && wait->concern == CONCERN_STUCK)
        return FINDING_STUCK;
    if (thread->held_up)
        return wait->parties && wait->kind != WAIT_SOCKET ? FINDING_CHAIN : FINDING_WAITING;
    bool joins_unknown = wait->kind == WAIT_JOIN && !wait->parties && !wait->on_own_process;
    /* The thread that it joins came or went during the look. */
    bool joins_briefly = joins_unknown && !has_waited_long(thread->seen);
    if (is_awake(thread->seen) || joins_briefly || wait->concern >= CONCERN_HELD_UP)
        return FINDING_WORKING;
    if (wait->concern == CONCERN_UNKNOWN || joins_unknown)
        return FINDING_UNKNOWN;
    if (thread->seen->process->unserved && !wait->is_service && wait->concern != CONCERN_DEFERS)
        return FINDING_UNKNOWN;
    return wait->concern == CONCERN_PARKED && !parks_for_work ? FINDING_UNKNOWN : FINDING_IDLE;
}

static char *pool_key(const ThreadReport *thread)
{
    return g_strdup_printf("%p %ju", (void *)thread->seen->sampled->path,
                           (uintmax_t)thread->wait->address);
}

/* Parked threads wait for work if some can reach the process, or if they are a pool: several at
 * one place that wait for one condition. */
static void judge_process(ThreadReport *const *threads, unsigned count)
{
    g_autoptr(GHashTable) pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool takes_input = false;
    for (unsigned i = 0; i < count; i++) {
        const Wait *wait = threads[i]->wait;
        takes_input |= wait->takes_input;
        if (wait->concern == CONCERN_PARKED && wait->address) {
            char *key = pool_key(threads[i]);
            g_hash_table_insert(pools, key, GINT_TO_POINTER(g_hash_table_contains(pools, key)));
        }
    }
    for (unsigned i = 0; i < count; i++) {
        ThreadReport *thread = threads[i];
        g_autofree char *key = pool_key(thread);
        thread->held_up = thread->wait->concern >= CONCERN_HELD_UP && has_waited_long(thread->seen);
        thread->trouble = trouble_of(thread, takes_input || g_hash_table_lookup(pools, key));
    }
}

void judge_troubles(Diagnosis *diagnosis)
{
    ThreadReport **threads = (ThreadReport **)diagnosis->threads->pdata;
    for (unsigned i = 0, count; i < diagnosis->threads->len; i += count) {
        count = threads[i]->seen->process->threads->len;
        judge_process(threads + i, count);
    }
}
