#include "analysis/ranking.h"

#include "profile/own_code.h"

#include <string.h>

int64_t samples_wall_ns(const GPtrArray *samples)
{
    int64_t wall_ns = 0;
    for (guint i = 0; i < samples->len; i++)
        wall_ns += ((const Sample *)samples->pdata[i])->wall_ns;
    return wall_ns;
}

pid_t samples_first_pid(const GPtrArray *samples)
{
    pid_t first = INT_MAX;
    for (guint i = 0; i < samples->len; i++)
        first = MIN(first, ((const Sample *)samples->pdata[i])->labels.pid ?: INT_MAX);
    return first;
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

static void count(Counter *counter, const Sample *sample, bool is_leaf)
{
    FunctionTime *time = &counter->time;
    if (is_leaf) {
        time->self_ns += sample->wall_ns;
        time->self_mode_ns[sample->labels.mode] += sample->wall_ns;
    }
    if (counter->counted_for != sample) {
        time->total_ns += sample->wall_ns;
        time->total_mode_ns[sample->labels.mode] += sample->wall_ns;
    }
    counter->counted_for = sample;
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
                count(counter, sample, depth == 0 && j == 0);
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

/* The names of the runtime's frames that lie under some stack's first own frame. */
static GHashTable *start_frames(const GPtrArray *samples)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    const Location *last_root = NULL;
    for (guint i = 0; i < samples->len; i++) {
        const Stack *stack = ((const Sample *)samples->pdata[i])->stack;
        uint32_t own = stack->depth;
        while (own && !stack->locations[own - 1]->own_line)
            own--;
        if (!own || own == stack->depth || stack->locations[own] == last_root)
            continue;
        for (last_root = stack->locations[own]; own < stack->depth; own++)
            for (uint32_t j = 0; j < stack->locations[own]->line_count; j++)
                g_hash_table_add(names, (char *)stack->locations[own]->lines[j].function->name);
    }
    return names;
}

void rank_drop_shared(GArray *function_times, const GPtrArray *samples)
{
    g_autoptr(GHashTable) starts = start_frames(samples);
    int64_t wall_ns = samples_wall_ns(samples);
    FunctionTime *times = (FunctionTime *)function_times->data;
    guint kept = 0;
    for (guint i = 0; i < function_times->len; i++) {
        const char *name = times[i].function->name;
        if (times[i].self_ns || frame_is_marker(name) ||
            (times[i].total_ns < wall_ns && !g_hash_table_contains(starts, name)))
            times[kept++] = times[i];
    }
    g_array_set_size(function_times, kept);
}
