#include "diagnose/diagnosis.h"

#include "base/text.h"

static void group_free(void *data)
{
    ThreadGroup *group = data;
    g_ptr_array_unref(group->threads);
    g_strfreev(group->kernel_stack);
    g_free(group->wchan);
    g_free(group);
}

static char **read_kernel_stack(const Labels *labels)
{
    g_autofree char *text = proc_read(labels->pid, labels->tid, "stack", NULL);
    return text && text[0] ? proc_parse_kernel_stack(text) : NULL;
}

static char *read_wchan(const Labels *labels)
{
    g_autofree char *text = proc_read(labels->pid, labels->tid, "wchan", NULL);
    return text && text[0] && !g_str_equal(text, "0") ? text_printable(text) : NULL;
}

static ThreadGroup *group_new(const ThreadReport *first)
{
    const Labels *labels = &first->sampled->labels;
    ThreadGroup *group = g_new0(ThreadGroup, 1);
    group->threads = g_ptr_array_new();
    if (labels->state != STATE_RUNNING) {
        group->kernel_stack = read_kernel_stack(labels);
        group->wchan = read_wchan(labels);
    }
    return group;
}

/* Threads that sleep in one kind of wait share a kernel stack; stuck ones often do not. */
static char *group_key(const ThreadReport *thread)
{
    const TrackedThread *sampled = thread->sampled;
    const Labels *labels = &sampled->labels;
    g_autofree char *kernel =
        thread->wait.concern == CONCERN_STUCK
            ? proc_read(labels->pid, labels->tid, "stack", NULL) ?: read_wchan(labels)
            : NULL;
    return g_strdup_printf("%p %d %d %d %d %d %s\n%s", (void *)sampled->path, labels->state,
                           sampled->call.number, thread->wait.kind, thread->rank, thread->principal,
                           labels->process, kernel ?: "");
}

static int compare_groups(const void *first, const void *second)
{
    const ThreadGroup *a = *(ThreadGroup *const *)first, *b = *(ThreadGroup *const *)second;
    const ThreadReport *in_a = a->threads->pdata[0], *in_b = b->threads->pdata[0];
    if (in_a->rank != in_b->rank)
        return (int)in_a->rank - (int)in_b->rank;
    if (in_a->principal != in_b->principal)
        return in_b->principal - in_a->principal;
    return (int)a->threads->len - (int)b->threads->len; /* the odd ones out say more */
}

void diagnosis_group_threads(Diagnosis *diagnosis)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    diagnosis->groups = g_ptr_array_new_with_free_func(group_free);
    for (unsigned i = 0; i < diagnosis->threads->len; i++) {
        ThreadReport *thread = diagnosis->threads->pdata[i];
        g_autofree char *key = group_key(thread);
        ThreadGroup *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = group_new(thread);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
            g_ptr_array_add(diagnosis->groups, group);
        }
        g_ptr_array_add(group->threads, thread);
    }
    g_ptr_array_sort(diagnosis->groups, compare_groups);
}
