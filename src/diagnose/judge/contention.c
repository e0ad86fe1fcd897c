#include "diagnose/judge/contention.h"

#include "diagnose/judge/trouble.h"

/* On average over the watch; and at a single look, where a few may be chance. */
static const double LEAST_WAITERS = 0.75, LEAST_WAITERS_AT_ONCE = 3;
static const double LEAST_HOLDER_SHARE = 0.05;

enum {
    MOST_HOLDERS = 4
};

typedef struct {
    const char *lock;
    double waiters;     /* on average */
    GPtrArray *threads; /* that waited for it at all */
    GArray *holders;    /* of LockShare, added up */
    bool passed;        /* some thread got through */
} LockQueue;

static void lock_queue_free(void *data)
{
    LockQueue *queue = data;
    g_ptr_array_unref(queue->threads);
    g_array_unref(queue->holders);
    g_free(queue);
}

static void add_share(LockQueue *queue, ThreadReport *thread, const LockShare *share)
{
    queue->waiters += share->share;
    queue->passed |= share->passed;
    if (!queue->threads->len || queue->threads->pdata[queue->threads->len - 1] != thread)
        g_ptr_array_add(queue->threads, thread);
    for (unsigned i = 0; i < queue->holders->len; i++) {
        LockShare *sum = &g_array_index(queue->holders, LockShare, i);
        if (g_str_equal(sum->holder, share->holder) && g_str_equal(sum->callee, share->callee)) {
            sum->share += share->share;
            return;
        }
    }
    g_array_append_vals(queue->holders, share, 1);
}

/* Like-named processes go together, since they may share the lock. */
static GPtrArray *collect_queues(const GPtrArray *threads)
{
    GPtrArray *queues = g_ptr_array_new_with_free_func(lock_queue_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < threads->len; i++) {
        ThreadReport *thread = threads->pdata[i];
        const GArray *shares = thread->seen->activity.lock_shares;
        for (unsigned j = 0; shares && j < shares->len; j++) {
            const LockShare *share = &g_array_index(shares, LockShare, j);
            char *key = g_strconcat(thread->labels->process, "\n", share->lock, NULL);
            LockQueue *queue = g_hash_table_lookup(by_key, key);
            if (!queue) {
                queue = g_new(LockQueue, 1);
                *queue = (LockQueue){share->lock, 0, g_ptr_array_new(),
                                     .holders = g_array_new(FALSE, FALSE, sizeof(LockShare))};
                g_ptr_array_add(queues, queue);
            }
            g_hash_table_insert(by_key, key, queue);
            add_share(queue, thread, share);
        }
    }
    return queues;
}

/* False if the lock is stuck with one holder, which makes a chain or a deadlock instead. */
static bool changes_hands(const LockQueue *queue)
{
    unsigned brief = 0, lasting = 0;
    bool passed = queue->passed;
    for (unsigned i = 0; i < queue->threads->len; i++) {
        const ThreadReport *thread = queue->threads->pdata[i], *holder = thread->next;
        if (!wait_kind_is_lock(thread->wait->kind))
            continue;
        if (thread->knot != FINDING_IDLE || thread->wait->dead_owner ||
            (holder && holder->wait->kind != WAIT_NONE && has_waited_long(holder->seen)))
            return false;
        passed |= holder && g_ptr_array_find(queue->threads, holder, NULL);
        brief += !thread->held_up;
        lasting += thread->held_up;
    }
    return passed || brief > lasting;
}

static int compare_shares(const void *first, const void *second)
{
    double a = ((const LockShare *)first)->share, b = ((const LockShare *)second)->share;
    return (a < b) - (a > b);
}

static void describe_holders(Finding *finding, LockQueue *queue)
{
    g_array_sort(queue->holders, compare_shares);
    for (unsigned i = 0; i < queue->holders->len && finding->details->len < MOST_HOLDERS; i++) {
        const LockShare *sum = &g_array_index(queue->holders, LockShare, i);
        double share = sum->share / queue->waiters;
        if (sum->holder[0] && (share >= LEAST_HOLDER_SHARE || !finding->details->len))
            g_ptr_array_add(finding->details,
                            g_strdup_printf("for %.0f%% of that waiting, its holder was in %s%s%s",
                                            100 * share, sum->holder,
                                            sum->callee[0] ? ", calling " : "", sum->callee));
    }
    if (!finding->details->len)
        g_ptr_array_add(finding->details, g_strdup("its holders are unknown"));
}

static void add_contention(Diagnosis *diagnosis, LockQueue *queue)
{
    Finding *finding = diagnosis_add_finding(diagnosis, FINDING_CONTENTION);
    for (unsigned i = 0; i < queue->threads->len; i++) {
        ThreadReport *thread = queue->threads->pdata[i];
        finding_add_thread(finding, thread, true);
        if (wait_kind_is_lock(thread->wait->kind)) {
            thread->next = NULL;
            thread->held_up = false;
            thread->trouble = FINDING_WORKING;
        }
    }
    unsigned count = queue->threads->len;
    finding->headline =
        g_strdup_printf("Contention: %u thread%s for %s, %.1f at a time", count,
                        count > 1 ? "s queue" : " queues", queue->lock, queue->waiters);
    describe_holders(finding, queue);
}

void judge_contention(Diagnosis *diagnosis)
{
    double least = diagnosis->evidence->watched_ns ? LEAST_WAITERS : LEAST_WAITERS_AT_ONCE;
    g_autoptr(GPtrArray) queues = collect_queues(diagnosis->threads);
    for (unsigned i = 0; i < queues->len; i++) {
        LockQueue *queue = queues->pdata[i];
        if (queue->waiters >= least && changes_hands(queue))
            add_contention(diagnosis, queue);
    }
}
