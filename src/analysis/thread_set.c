#include "analysis/thread_set.h"

#include "analysis/callers.h"
#include "analysis/place.h"
#include "analysis/ranking.h"
#include "base/hash.h"
#include "profile/pool.h"

#include <string.h>

enum {
    DEEP_STACK = 40
};

/* Where a thread sleeps through all but a twentieth of the recording, or NULL. The recording is
 * the measure, so that starting up does not make a short-lived thread busy. To wait for a lock
 * that another thread holds is no rest. */
static const Group *resting_place(const Profile *profile, const Group *thread,
                                  const GPtrArray *places)
{
    const Group *first = places->pdata[0];
    int64_t away_ns = thread->wall_ns - first->wall_ns;
    bool rests =
        first->state_ns[STATE_SLEEPING] && !*first->heaviest->labels.holder &&
        away_ns <= MIN(MAX(profile->facts.duration_ns, thread->wall_ns) / 20, thread->wall_ns / 4);
    return rests ? first : NULL;
}

/* Threads that rest in one function can still wait for different things: its callers tell. */
static uintptr_t key_callers(const Stack *stack)
{
    g_autoptr(GPtrArray) functions = stack_own_functions(stack);
    return hash_words(0, functions->pdata, functions->len);
}

static bool has_many_processes(const GPtrArray *threads)
{
    for (guint i = 1; i < threads->len; i++) {
        const Group *a = threads->pdata[0], *b = threads->pdata[i];
        if (a->heaviest->labels.process != b->heaviest->labels.process)
            return true;
    }
    return false;
}

/* A new thread is often seen under its creator's name first. */
const Labels *thread_usual_labels(const Group *thread)
{
    g_autoptr(GPtrArray) names = samples_group(thread->samples, key_thread_name);
    return &((const Group *)names->pdata[0])->heaviest->labels;
}

static char *thread_name(const Labels *labels, bool with_process)
{
    if (with_process && strcmp(labels->process, labels->thread) != 0)
        return g_strconcat(labels->process, "/", labels->thread, NULL);
    return g_strdup(*labels->thread ? labels->thread : "all threads");
}

static void set_join(ThreadSet *set, const Labels *labels, bool with_process)
{
    g_autofree char *name = thread_name(labels, with_process);
    if (!set->name || strcmp(set->name, name) != 0) {
        g_autofree char *former = set->name;
        set->name = former ? pool_name(name) : g_strdup(name);
    }
    set->threads += labels->tid != 0;
}

static void set_free(void *item)
{
    ThreadSet *set = item;
    group_free(set->time);
    g_free(set->name);
    g_free(set);
}

/* The summary lists sets by this score. Time awake counts in full. Sleep counts for a quarter, and
 * for one thread of a pool only. An idle set scores far less, unless it is the main thread: least
 * if it is a large pool or has a shallow stack, since neither is likely in the midst of work. */
static int64_t interest_ns(const ThreadSet *set, pid_t first_pid)
{
    const Group *time = set->time;
    int64_t threads = MAX(set->threads, 1), asleep_ns = time->state_ns[STATE_SLEEPING];
    if (set->idle && !(threads == 1 && time->heaviest->labels.tid == first_pid))
        return time->wall_ns / threads / (threads / 4 + 1) / 20 / DEEP_STACK *
               MIN(time->heaviest->stack->depth, DEEP_STACK);
    return time->wall_ns - asleep_ns + asleep_ns / threads / 4;
}

static int by_interest(const void *a, const void *b, void *first_pid)
{
    return compare_falling(interest_ns(*(ThreadSet *const *)a, *(pid_t *)first_pid),
                           interest_ns(*(ThreadSet *const *)b, *(pid_t *)first_pid));
}

GPtrArray *profile_thread_sets(const Profile *profile, ThreadSetSize size)
{
    g_autoptr(GPtrArray) threads = samples_group(profile->samples, key_thread);
    g_autoptr(GStringChunk) pools = g_string_chunk_new(1024);
    g_autoptr(GHashTable) set_of = g_hash_table_new(NULL, NULL);
    bool with_process = has_many_processes(threads);
    GPtrArray *sets = g_ptr_array_new_with_free_func(set_free);
    Grouping *grouping = grouping_new();
    pid_t first_pid = samples_first_pid(profile->samples);

    for (guint i = 0; i < threads->len; i++) {
        const Group *thread = threads->pdata[i];
        const Labels *labels = thread_usual_labels(thread);
        g_autoptr(GPtrArray) places = samples_group(thread->samples, key_place);
        const Group *rest = resting_place(profile, thread, places);
        g_autofree char *pool = pool_name(labels->thread);
        bool alone = size == SETS_OF_ONE || (size == SETS_OF_IDLE_POOLS && !rest);
        GroupKey key =
            GROUP_KEY(labels->process, g_string_chunk_insert_const(pools, pool),
                      rest ? key_callers(rest->heaviest->stack) : 0, alone ? thread : NULL);
        Group *time = NULL;
        for (guint j = 0; j < thread->samples->len; j++)
            time = grouping_add(grouping, key, thread->samples->pdata[j]);

        ThreadSet *set = g_hash_table_lookup(set_of, time);
        if (!set) {
            set = g_memdup2(&(ThreadSet){.time = time, .idle = rest}, sizeof *set);
            g_hash_table_insert(set_of, time, set);
            g_ptr_array_add(sets, set);
        }
        set_join(set, labels, with_process);
    }
    /* The sets own the groups from here on. */
    g_free(g_ptr_array_free(grouping_finish(grouping), FALSE));
    g_ptr_array_sort_with_data(sets, by_interest, &first_pid);
    return sets;
}
