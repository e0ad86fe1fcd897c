#include "ui/activity.h"

#include "analysis/ranking.h"

static int64_t awake_ns(const Group *time)
{
    return time->wall_ns - time->state_ns[STATE_SLEEPING];
}

static int compare_times(const Group *a, const Group *b, int order)
{
    return (order < STATE_COUNT ? compare_falling(a->state_ns[order], b->state_ns[order]) : 0)
               ?: compare_falling(awake_ns(a), awake_ns(b));
}

static int compare_places(const void *a, const void *b, void *order)
{
    return compare_times(*(Group *const *)a, *(Group *const *)b, GPOINTER_TO_INT(order));
}

static int compare_sets(const void *left, const void *right, void *data)
{
    const ThreadSet *a = *(ThreadSet *const *)left, *b = *(ThreadSet *const *)right;
    int order = GPOINTER_TO_INT(data);
    return (order == ORDER_TID    ? 0
            : order == ORDER_NAME ? g_ascii_strcasecmp(a->name, b->name)
                                  : compare_times(a->time, b->time, order))
               ?: a->time->heaviest->labels.tid - b->time->heaviest->labels.tid;
}

static GPtrArray *find_sets(const Profile *profile, const ActivityChoice *choice)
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

Activity *activity_new(const Profile *profile, const GPtrArray *live, const ActivityChoice *choice)
{
    Activity activity = {profile, g_ptr_array_new(), find_sets(profile, choice),
                         g_hash_table_new(NULL, NULL), choice->order};
    GPtrArray *sets = activity.sets;
    while (choice->hide_idle && sets->len && ((ThreadSet *)sets->pdata[sets->len - 1])->idle)
        g_ptr_array_remove_index(sets, sets->len - 1);
    g_ptr_array_sort_with_data(sets, compare_sets, GINT_TO_POINTER(choice->order));
    for (guint i = 0; i < sets->len; i++)
        g_ptr_array_extend(activity.samples, ((ThreadSet *)sets->pdata[i])->time->samples, NULL,
                           NULL);
    for (guint i = 0; i < live->len; i++) {
        TrackedThread *thread = live->pdata[i];
        g_hash_table_insert(activity.live, GINT_TO_POINTER(thread->labels.tid), &thread->labels);
    }
    return g_memdup2(&activity, sizeof activity);
}

void activity_free(Activity *activity)
{
    g_ptr_array_unref(activity->samples);
    g_ptr_array_unref(activity->sets);
    g_hash_table_unref(activity->live);
    g_free(activity);
}

const Labels *activity_now(const Activity *activity, const ThreadSet *set)
{
    const GPtrArray *samples = set->time->samples;
    const Labels *now = NULL;
    for (guint i = 0; i < samples->len && !now; i++) {
        const Sample *sample = samples->pdata[i];
        now = g_hash_table_lookup(activity->live, GINT_TO_POINTER(sample->labels.tid));
    }
    return now;
}

static GroupKey key_place_and_wait(const Sample *sample)
{
    GroupKey key = key_place(sample);
    key.parts[0] += (uintptr_t)sample->labels.wait * STATE_COUNT;
    return key;
}

GPtrArray *activity_places(const Activity *activity)
{
    GPtrArray *places = samples_group(activity->samples, key_place_and_wait);
    g_ptr_array_sort_with_data(places, compare_places, GINT_TO_POINTER(activity->order));
    return places;
}
