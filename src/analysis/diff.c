#include "analysis/diff.h"

#include "analysis/ranking.h"
#include "base/error.h"

#include <math.h>

bool diff_scale_base(Profile *base, const Profile *profile, GError **error)
{
    /* Some of Go's profiles have no duration; those are compared as they are. */
    if (!base->facts.duration_ns || !profile->facts.duration_ns)
        return true;
    double factor = (double)profile->facts.duration_ns / (double)base->facts.duration_ns;
    if (factor * (double)samples_wall_ns(base->samples) > (double)(INT64_MAX / 2))
        return fail(error, "the base is too short to be scaled to the profile's duration");
    for (guint i = 0; i < base->samples->len; i++) {
        Sample *sample = base->samples->pdata[i];
        sample->wall_ns = llround(factor * (double)sample->wall_ns);
    }
    base->facts.duration_ns = profile->facts.duration_ns;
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
