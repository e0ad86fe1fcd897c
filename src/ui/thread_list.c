#include "ui/thread_list.h"

#include "analysis/callers.h"
#include "analysis/ranking.h"
#include "report/phrases.h"

/* The time of threads that are not idle. */
static int64_t notable_ns(const Group *place, const ThreadList *list)
{
    int64_t wall_ns = 0;
    for (guint i = 0; i < place->samples->len; i++) {
        const Sample *sample = place->samples->pdata[i];
        wall_ns += g_hash_table_contains(list->idle, sample) ? 0 : sample->wall_ns;
    }
    return wall_ns;
}

static int compare_places(const void *left, const void *right, void *list)
{
    int order = ((const ThreadList *)list)->order;
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;
    return (order < STATE_COUNT ? compare_falling(a->state_ns[order], b->state_ns[order]) : 0)
               ?: compare_falling(notable_ns(a, list), notable_ns(b, list))
                      ?: compare_falling(a->wall_ns, b->wall_ns);
}

/* The sort is stable, so sets that tie stay in the order of their interest. */
static int compare_sets(const void *left, const void *right, void *data)
{
    const ThreadSet *a = *(ThreadSet *const *)left, *b = *(ThreadSet *const *)right;
    int order = GPOINTER_TO_INT(data);
    if (order == ORDER_INTEREST)
        return a->idle - b->idle;
    if (order < STATE_COUNT)
        return compare_falling(a->time->state_ns[order], b->time->state_ns[order]);
    return (order == ORDER_NAME ? g_ascii_strcasecmp(a->name, b->name) : 0)
               ?: a->time->heaviest->labels.tid - b->time->heaviest->labels.tid;
}

static GPtrArray *find_sets(const Profile *profile, const ListChoice *choice)
{
    g_autofree char *anywhere = g_strconcat("*", choice->search, "*", NULL);
    Filter filter = {0};
    if (*choice->search) {
        filter_add_thread(&filter, choice->search);
        filter_add_thread(&filter, anywhere);
    }
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    for (guint i = 0; i < profile->samples->len; i++) {
        Sample *sample = profile->samples->pdata[i];
        if (filter_accepts(&filter, &sample->labels))
            g_ptr_array_add(samples, sample);
    }
    filter_clear(&filter);
    Profile narrowed = *profile;
    narrowed.samples = samples;
    return profile_thread_sets(&narrowed, choice->unfolded ? SETS_OF_ONE : SETS_OF_IDLE_POOLS);
}

ThreadList *thread_list_new(const Profile *profile, const GPtrArray *live, const ListChoice *choice)
{
    ThreadList list = {profile,
                       g_ptr_array_new(),
                       find_sets(profile, choice),
                       g_hash_table_new(NULL, NULL),
                       g_hash_table_new(NULL, NULL),
                       choice->order};
    GPtrArray *sets = list.sets;
    for (guint i = sets->len; choice->hide_idle && i--;)
        if (((ThreadSet *)sets->pdata[i])->idle)
            g_ptr_array_remove_index(sets, i);
    g_ptr_array_sort_with_data(sets, compare_sets, GINT_TO_POINTER(choice->order));
    for (guint i = 0; i < sets->len; i++) {
        const ThreadSet *set = sets->pdata[i];
        g_ptr_array_extend(list.samples, set->time->samples, NULL, NULL);
        for (guint j = 0; set->idle && j < set->time->samples->len; j++)
            g_hash_table_add(list.idle, set->time->samples->pdata[j]);
    }
    for (guint i = 0; i < live->len; i++) {
        TrackedThread *thread = live->pdata[i];
        g_hash_table_insert(list.live, GINT_TO_POINTER(thread->labels.tid), &thread->labels);
    }
    return g_memdup2(&list, sizeof list);
}

void thread_list_free(ThreadList *list)
{
    g_ptr_array_unref(list->samples);
    g_ptr_array_unref(list->sets);
    g_hash_table_unref(list->live);
    g_hash_table_unref(list->idle);
    g_free(list);
}

const Labels *thread_list_now(const ThreadList *list, const ThreadSet *set)
{
    const GPtrArray *samples = set->time->samples;
    const Labels *now = NULL;
    for (guint i = 0; i < samples->len && !now; i++) {
        const Sample *sample = samples->pdata[i];
        now = g_hash_table_lookup(list->live, GINT_TO_POINTER(sample->labels.tid));
    }
    return now;
}

GPtrArray *thread_list_places(const ThreadList *list)
{
    g_autoptr(GPtrArray) waits = samples_group(list->samples, key_wait);
    GPtrArray *places = g_ptr_array_new_with_free_func(group_free);
    for (guint i = 0; i < waits->len; i++) {
        const Group *wait = waits->pdata[i];
        int64_t least_ns = MIN(wait->wall_ns, list->profile->facts.duration_ns) / 10;
        g_ptr_array_extend_and_steal(places, samples_places(wait->samples, key_line, least_ns));
    }
    g_ptr_array_sort_with_data(places, compare_places, (void *)list);
    return places;
}
