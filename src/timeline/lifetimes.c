#include "timeline/lifetimes.h"

struct Lifetimes {
    int64_t start_ns;
    GHashTable *live; /* by process id */
    GPtrArray *ended; /* the longest, in no order */
};

static void lifetime_free(void *item)
{
    Lifetime *life = item;
    g_ref_string_release((char *)life->name);
    g_free(life);
}

Lifetimes *lifetimes_new(int64_t start_ns)
{
    Lifetimes lifetimes = {start_ns, g_hash_table_new_full(NULL, NULL, NULL, lifetime_free),
                           g_ptr_array_new_with_free_func(lifetime_free)};
    return g_memdup2(&lifetimes, sizeof lifetimes);
}

void lifetimes_free(Lifetimes *lifetimes)
{
    g_hash_table_unref(lifetimes->live);
    g_ptr_array_unref(lifetimes->ended);
    g_free(lifetimes);
}

/* A process is watched for as long as its main thread is, and goes by its last name. */
void lifetimes_add(Lifetimes *lifetimes, const Span *span)
{
    const Labels *labels = span->labels;
    if (labels->tid != labels->pid)
        return;
    int64_t start_ns = MAX(span->start_ns - lifetimes->start_ns, 0);
    Lifetime *life = g_hash_table_lookup(lifetimes->live, GINT_TO_POINTER(labels->pid));
    if (!life) {
        life = g_new(Lifetime, 1);
        *life = (Lifetime){labels->pid, g_ref_string_acquire((char *)labels->process), start_ns, 0};
        g_hash_table_insert(lifetimes->live, GINT_TO_POINTER(labels->pid), life);
    } else if (life->name != labels->process) {
        g_ref_string_release((char *)life->name);
        life->name = g_ref_string_acquire((char *)labels->process);
    }
    life->wall_ns = start_ns + span->wall_ns - life->start_ns;
}

void lifetimes_note_exit(Lifetimes *lifetimes, pid_t pid, pid_t tid)
{
    void *life;
    if (tid != pid ||
        !g_hash_table_steal_extended(lifetimes->live, GINT_TO_POINTER(pid), NULL, &life))
        return;
    GPtrArray *ended = lifetimes->ended;
    g_ptr_array_add(ended, life);
    if (ended->len <= MOST_LIFETIMES)
        return;
    guint shortest = 0;
    for (guint i = 1; i < ended->len; i++)
        if (((Lifetime *)ended->pdata[i])->wall_ns < ((Lifetime *)ended->pdata[shortest])->wall_ns)
            shortest = i;
    g_ptr_array_remove_index_fast(ended, shortest);
}

void lifetimes_fill(const Lifetimes *lifetimes, Profile *profile)
{
    g_autoptr(GList) all = g_hash_table_get_values(lifetimes->live);
    for (guint i = 0; i < lifetimes->ended->len; i++)
        all = g_list_prepend(all, lifetimes->ended->pdata[i]);
    bool any_came_or_went = false;
    for (const GList *each = all; each; each = each->next)
        any_came_or_went |= ((Lifetime *)each->data)->wall_ns < profile->facts.duration_ns / 10 * 9;
    for (const GList *each = all; each && any_came_or_went && all->next; each = each->next)
        profile_add_lifetime(profile, *(Lifetime *)each->data);
}
