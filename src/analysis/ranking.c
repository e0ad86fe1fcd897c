#include "analysis/ranking.h"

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

typedef struct {
    FunctionTime time;
    const Sample *counted_for;
} Counter;

static Counter *counter_for(GHashTable *by_name, GPtrArray *counters, const Function *function)
{
    Counter *counter = g_hash_table_lookup(by_name, function->name);
    if (!counter) {
        counter = g_new0(Counter, 1);
        counter->time.function = function;
        g_hash_table_insert(by_name, (char *)function->name, counter);
        g_ptr_array_add(counters, counter);
    }
    return counter;
}

GArray *rank_functions(const Profile *profile, const GPtrArray *samples)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) counters = g_ptr_array_new_with_free_func(g_free);
    g_autofree Counter **by_index = g_new0(Counter *, profile->functions->len);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        for (uint32_t depth = 0; depth < sample->stack->depth; depth++) {
            const Location *location = sample->stack->locations[depth];
            for (uint32_t j = 0; j < location->line_count; j++) {
                const Function *function = location->lines[j].function;
                Counter *counter = by_index[function->index];
                if (!counter)
                    counter = by_index[function->index] = counter_for(by_name, counters, function);
                if (depth == 0 && j == 0)
                    counter->time.self_ns += sample->wall_ns;
                if (counter->counted_for != sample)
                    counter->time.total_ns += sample->wall_ns;
                counter->counted_for = sample;
            }
        }
    }

    GArray *times = g_array_sized_new(FALSE, FALSE, sizeof(FunctionTime), counters->len);
    for (guint i = 0; i < counters->len; i++)
        g_array_append_val(times, ((Counter *)counters->pdata[i])->time);
    g_array_sort(times, by_self);
    return times;
}

void rank_by_total(GArray *function_times)
{
    g_array_sort(function_times, by_total);
}
