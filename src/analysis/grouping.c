#include "analysis/grouping.h"

#include "analysis/place.h"
#include "analysis/ranking.h"
#include "base/hash.h"

struct Grouping {
    GHashTable *by_key;
    GPtrArray *groups;
};

static unsigned key_hash(const void *item)
{
    const GroupKey *key = item;
    return hash_words(0, key->parts, G_N_ELEMENTS(key->parts));
}

static gboolean key_equal(const void *a, const void *b)
{
    return !memcmp(a, b, sizeof(GroupKey));
}

static void add_time(Group *group, const Sample *sample)
{
    const Labels *labels = &sample->labels;
    group->wall_ns += sample->wall_ns;
    if (labels->stateless)
        return;
    group->state_ns[labels->state] += sample->wall_ns;
    if (labels->state == STATE_RUNNING)
        group->mode_ns[labels->mode] += sample->wall_ns;
}

void group_add_times(Group *group, const Group *other)
{
    group->wall_ns += other->wall_ns;
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        group->state_ns[state] += other->state_ns[state];
    for (RunMode mode = 0; mode < MODE_COUNT; mode++)
        group->mode_ns[mode] += other->mode_ns[mode];
}

void group_free(void *group)
{
    g_ptr_array_unref(((Group *)group)->samples);
    g_free(group);
}

Grouping *grouping_new(void)
{
    Grouping grouping = {g_hash_table_new(key_hash, key_equal),
                         g_ptr_array_new_with_free_func(group_free)};
    return g_memdup2(&grouping, sizeof grouping);
}

Group *grouping_add(Grouping *grouping, GroupKey key, const Sample *sample)
{
    Group *group = g_hash_table_lookup(grouping->by_key, &key);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){.key = key, .samples = g_ptr_array_new(), .heaviest = sample};
        g_hash_table_add(grouping->by_key, group);
        g_ptr_array_add(grouping->groups, group);
    }
    g_ptr_array_add(group->samples, (Sample *)sample);
    if (sample->wall_ns > group->heaviest->wall_ns)
        group->heaviest = sample;
    add_time(group, sample);
    return group;
}

static int by_wall(const void *a, const void *b)
{
    return compare_falling((*(Group *const *)a)->wall_ns, (*(Group *const *)b)->wall_ns);
}

GPtrArray *grouping_finish(Grouping *grouping)
{
    GPtrArray *groups = grouping->groups;
    g_hash_table_unref(grouping->by_key);
    g_free(grouping);
    g_ptr_array_sort(groups, by_wall);
    return groups;
}

GPtrArray *samples_group(const GPtrArray *samples, GroupKey (*key_of)(const Sample *sample))
{
    Grouping *grouping = grouping_new();
    for (guint i = 0; i < samples->len; i++)
        grouping_add(grouping, key_of(samples->pdata[i]), samples->pdata[i]);
    return grouping_finish(grouping);
}

Group samples_times(const GPtrArray *samples)
{
    Group all = {0};
    for (guint i = 0; i < samples->len; i++)
        add_time(&all, samples->pdata[i]);
    return all;
}

GroupKey key_thread(const Sample *sample)
{
    const Labels *labels = &sample->labels;
    return GROUP_KEY(labels->pid, labels->tid, labels->process,
                     labels->tid ? NULL : labels->thread);
}

GroupKey key_thread_name(const Sample *sample)
{
    return GROUP_KEY(sample->labels.thread, 0, 0, 0);
}

GroupKey key_process(const Sample *sample)
{
    return GROUP_KEY(sample->labels.pid, 0, 0, 0);
}

GroupKey key_state(const Sample *sample)
{
    return GROUP_KEY(sample->labels.state, sample->labels.stateless, 0, 0);
}

GroupKey key_mode(const Sample *sample)
{
    return GROUP_KEY(sample->labels.state, sample->labels.stateless, sample->labels.mode, 0);
}

GroupKey key_holder(const Sample *sample)
{
    return GROUP_KEY(sample->labels.holder, 0, 0, 0);
}

/* A number for the state and the mode. Running means in user mode unless another is known. */
static unsigned use_of_time(const Labels *labels)
{
    return labels->stateless          ? STATE_COUNT
           : labels->mode > MODE_USER ? STATE_COUNT + labels->mode
                                      : labels->state;
}

GroupKey key_place(const Sample *sample)
{
    const Labels *labels = &sample->labels;
    if (labels_wait_for_cpu(labels))
        return GROUP_KEY(use_of_time(labels), 0, 0, 0);
    Place place = stack_find_place(sample->stack);
    const char *call = *labels->syscall || !place.callee ? labels->syscall : place.callee->name;
    return GROUP_KEY(use_of_time(labels), call, place.line->function,
                     labels->state == STATE_RUNNING ? 0 : place.line->line);
}

GroupKey key_line(const Sample *sample)
{
    GroupKey key = key_place(sample);
    key.parts[1] = 0;
    return key;
}

/* Stacks are compared by their lines, through a 64-bit hash. Addresses would split a hot loop, and
 * differ between two runs of one program. */
GroupKey key_stack(const Sample *sample)
{
    const Stack *stack = sample->stack;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Location *location = stack->locations[i];
        for (uint32_t j = 0; j < location->line_count; j++) {
            const Line *line = &location->lines[j];
            hash = (hash ^ hash >> 29 ^ (uintptr_t)line->function) * UINT64_C(0x9e3779b97f4a7c15) +
                   line->line;
        }
    }
    return GROUP_KEY(hash, use_of_time(&sample->labels), sample->labels.wait, 0);
}
