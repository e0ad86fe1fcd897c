#include "diagnose/gather/inner_ids.h"

#include "procfs/namespace_ids.h"

static unsigned nesting_of(const ProcessCache *process)
{
    g_autoptr(GArray) ids = proc_read_namespace_ids(process->pid, process->tid);
    return MAX(ids->len, 1) - 1;
}

static pid_t id_at(pid_t pid, pid_t tid, unsigned nesting)
{
    g_autoptr(GArray) ids = proc_read_namespace_ids(pid, tid);
    return nesting < ids->len ? g_array_index(ids, pid_t, nesting) : 0;
}

pid_t process_find_thread(ProcessCache *process, pid_t inner_id)
{
    if (!process->thread_ids)
        process->thread_ids = g_hash_table_new(NULL, NULL);
    void *key = GINT_TO_POINTER(inner_id), *found;
    if (g_hash_table_lookup_extended(process->thread_ids, key, NULL, &found))
        return GPOINTER_TO_INT(found);

    unsigned nesting = nesting_of(process);
    if (!nesting) {
        found = GINT_TO_POINTER(id_at(process->pid, inner_id, 0));
    } else {
        /* Listed anew, so that a thread that has only just begun is not taken for dead. */
        g_autoptr(GArray) tids = proc_list_threads(process->pid);
        for (unsigned i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            g_hash_table_insert(process->thread_ids,
                                GINT_TO_POINTER(id_at(process->pid, tid, nesting)),
                                GINT_TO_POINTER(tid));
        }
        found = g_hash_table_lookup(process->thread_ids, key);
    }
    g_hash_table_insert(process->thread_ids, key, found);
    return GPOINTER_TO_INT(found);
}

pid_t process_find_child(ProcessCache *process, pid_t inner_id)
{
    unsigned nesting = nesting_of(process);
    if (!nesting)
        return inner_id;
    const GArray *children = process_children(process);
    for (unsigned i = 0; i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        if (id_at(child, child, nesting) == inner_id)
            return child;
    }
    return 0;
}

GArray *threads_with_inner_id(pid_t inner_id)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(ThreadId));
    g_autoptr(GArray) pids = proc_list_processes();
    for (unsigned i = 0; i < pids->len; i++) {
        ProcessCache process = {.pid = g_array_index(pids, pid_t, i)};
        process.tid = process.pid;
        ThreadId id = {process.pid, process_find_thread(&process, inner_id)};
        if (id.tid)
            g_array_append_val(found, id);
        g_hash_table_unref(process.thread_ids);
    }
    return found;
}
