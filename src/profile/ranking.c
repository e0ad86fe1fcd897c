#include "profile/ranking.h"

#include <string.h>

int64_t samples_wall_ns(const GPtrArray *samples)
{
    int64_t wall_ns = 0;
    for (guint i = 0; i < samples->len; i++)
        wall_ns += ((const Sample *)samples->pdata[i])->wall_ns;
    return wall_ns;
}

int64_t samples_marked_ns(const GPtrArray *samples, const char *marker)
{
    int64_t wall_ns = 0;
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        const Location *root = sample->stack->locations[sample->stack->depth - 1];
        if (!strcmp(root->lines[0].function->name, marker))
            wall_ns += sample->wall_ns;
    }
    return wall_ns;
}

static int by_total(const void *left, const void *right)
{
    const FunctionTime *a = left, *b = right;
    return compare_falling(a->total_ns, b->total_ns)
               ?: compare_falling(a->self_ns, b->self_ns)
                  ?: strcmp(a->function->name, b->function->name);
}

static int by_self(const void *left, const void *right)
{
    const FunctionTime *a = left, *b = right;
    return compare_falling(a->self_ns, b->self_ns) ?: by_total(a, b);
}

GArray *rank_functions(const Profile *profile, const GPtrArray *samples)
{
    typedef struct {
        int64_t self_ns, total_ns;
        const Sample *counted_for;
    } Counter;
    g_autofree Counter *counters = g_new0(Counter, profile->functions->len);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        for (uint32_t depth = 0; depth < sample->stack->depth; depth++) {
            const Location *location = sample->stack->locations[depth];
            for (uint32_t j = 0; j < location->line_count; j++) {
                Counter *counter = &counters[location->lines[j].function->index];
                if (depth == 0 && j == 0)
                    counter->self_ns += sample->wall_ns;
                if (counter->counted_for != sample)
                    counter->total_ns += sample->wall_ns;
                counter->counted_for = sample;
            }
        }
    }

    GArray *times = g_array_new(FALSE, FALSE, sizeof(FunctionTime));
    for (guint i = 0; i < profile->functions->len; i++) {
        FunctionTime time = {profile->functions->pdata[i], counters[i].self_ns,
                             counters[i].total_ns};
        if (time.total_ns)
            g_array_append_val(times, time);
    }
    g_array_sort(times, by_self);
    return times;
}

void rank_by_total(GArray *function_times)
{
    g_array_sort(function_times, by_total);
}
