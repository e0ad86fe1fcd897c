#include "diagnose/judge/groups.h"

static char *group_key(const ThreadReport *thread)
{
    const TrackedThread *sampled = thread->seen->sampled;
    return g_strdup_printf("%p %p %d %d %d %d %d %s", (void *)sampled->path,
                           (const void *)thread->seen->kernel, thread->labels->state,
                           sampled->call.number, thread->wait->kind, thread->rank,
                           thread->principal, thread->labels->process);
}

static int compare_groups(const void *first, const void *second)
{
    const GPtrArray *a = *(GPtrArray *const *)first, *b = *(GPtrArray *const *)second;
    const ThreadReport *in_a = a->pdata[0], *in_b = b->pdata[0];
    if (in_a->rank != in_b->rank)
        return (int)in_a->rank - (int)in_b->rank;
    if (in_a->principal != in_b->principal)
        return in_b->principal - in_a->principal;
    if (in_a->wait->is_service != in_b->wait->is_service)
        return in_a->wait->is_service - in_b->wait->is_service;
    return (int)a->len - (int)b->len; /* a rare stack is more telling than a pool's */
}

void group_threads(Diagnosis *diagnosis)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < diagnosis->threads->len; i++) {
        ThreadReport *thread = diagnosis->threads->pdata[i];
        g_autofree char *key = group_key(thread);
        GPtrArray *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_ptr_array_new();
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
            g_ptr_array_add(diagnosis->groups, group);
        }
        g_ptr_array_add(group, thread);
    }
    g_ptr_array_sort(diagnosis->groups, compare_groups);
}
