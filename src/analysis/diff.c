#include "analysis/diff.h"

#include "analysis/grouping.h"
#include "analysis/ranking.h"
#include "base/error.h"

#include <math.h>

const char *scale_name(size_t index)
{
    return (const char * [SCALE_COUNT + 1]){"auto", "duration", "none"}[index];
}

static double factor_for(const RecordingFacts *base, const RecordingFacts *now, Scale scale)
{
    if (scale == SCALE_AUTO && base->whole_runs && now->whole_runs)
        return (double)now->whole_runs / (double)base->whole_runs;
    /* Some of Go's profiles have no duration; those are compared as they are. */
    if (scale == SCALE_NONE || !base->duration_ns || !now->duration_ns)
        return 1;
    return (double)now->duration_ns / (double)base->duration_ns;
}

static GroupKey key_process_name(const Sample *sample)
{
    return GROUP_KEY(sample->labels.process, 0, 0, 0);
}

/* The name of the heaviest of our processes that they have none of, or NULL. */
static const char *unmatched_process(const GPtrArray *ours, const GPtrArray *theirs)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < theirs->len; i++)
        g_hash_table_add(names, (char *)((const Group *)theirs->pdata[i])->key.parts[0]);
    for (guint i = 0; i < ours->len; i++) {
        const char *name = ((const Group *)ours->pdata[i])->heaviest->labels.process;
        if (!g_hash_table_contains(names, name))
            return name;
    }
    return NULL;
}

static void match_programs(Profile *base, const Profile *profile)
{
    g_autoptr(GPtrArray) before = samples_group(base->samples, key_process_name);
    g_autoptr(GPtrArray) now = samples_group(profile->samples, key_process_name);
    const char *old = unmatched_process(before, now), *new = unmatched_process(now, before);
    if (!old || !new)
        return;
    new = profile_string(base, new);
    for (guint i = 0; i < base->samples->len; i++) {
        Labels *labels = &((Sample *)base->samples->pdata[i])->labels;
        labels->process = labels->process == old ? new : labels->process;
        labels->thread = labels->thread == old ? new : labels->thread;
    }
}

bool diff_prepare_base(Profile *base, const Profile *profile, Scale scale, GError **error)
{
    base->scale = factor_for(&base->facts, &profile->facts, scale);
    if (base->scale * (double)samples_wall_ns(base->samples) > (double)(INT64_MAX / 2))
        return fail(error, "the base is too short to be scaled to the profile's duration");
    for (guint i = 0; i < base->samples->len; i++) {
        Sample *sample = base->samples->pdata[i];
        sample->wall_ns = llround(base->scale * (double)sample->wall_ns);
    }
    match_programs(base, profile);
    return true;
}

static int64_t time_of(const FunctionTime *time, TimeKind kind)
{
    return !time ? 0 : kind == TIME_SELF ? time->self_ns : time->total_ns;
}

static int by_change(const void *left, const void *right)
{
    const FunctionChange *a = left, *b = right;
    return compare_falling(ABS(a->wall_ns - a->base_ns), ABS(b->wall_ns - b->base_ns));
}

static void add_change(GArray *changes, const FunctionTime *base, const FunctionTime *now,
                       TimeKind kind)
{
    FunctionChange change = {(now ?: base)->function, time_of(base, kind), time_of(now, kind)};
    if (change.base_ns != change.wall_ns)
        g_array_append_val(changes, change);
}

GArray *diff_functions(const GArray *base_times, const GArray *times, TimeKind kind)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < base_times->len; i++) {
        FunctionTime *base = &g_array_index(base_times, FunctionTime, i);
        g_hash_table_insert(unmatched, (char *)base->function->name, base);
    }
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(FunctionChange));
    for (guint i = 0; i < times->len; i++) {
        const FunctionTime *now = &g_array_index(times, FunctionTime, i);
        void *base = NULL;
        g_hash_table_steal_extended(unmatched, now->function->name, NULL, &base);
        add_change(changes, base, now, kind);
    }
    for (guint i = 0; i < base_times->len; i++) {
        const FunctionTime *base = &g_array_index(base_times, FunctionTime, i);
        if (g_hash_table_contains(unmatched, base->function->name))
            add_change(changes, base, NULL, kind);
    }
    g_array_sort(changes, by_change);
    return changes;
}
