#include "diagnose/gather/lock_owner.h"

#include "arch/lock_layout.h"
#include "diagnose/gather/inner_ids.h"
#include "diagnose/stack_clues.h"

enum {
    MOST_MAPS_BYTES = 16 << 20
};

/* `sure` becomes false if its mappings cannot be read. */
static bool maps_same_memory(ThreadId thread, const Mapping *mapping, bool *sure)
{
    ThreadStat stat;
    if (!proc_read_stat(thread.pid, thread.tid, &stat) || stat.flags & THREAD_OF_KERNEL)
        return false;
    g_autoptr(Peeks) peeks = peeks_new();
    const Peek *text = peek_file(peeks, thread.pid, thread.tid, "maps", MOST_MAPS_BYTES);
    peeks_run(peeks, PEEK_PATIENCE_MS);
    *sure &= text->bytes != NULL;
    g_autoptr(Maps) maps = maps_parse(g_strdup(text->bytes ?: ""));
    for (size_t i = 0; i < maps->count; i++)
        if (maps->mappings[i].inode == mapping->inode &&
            maps->mappings[i].device == mapping->device)
            return true;
    return false;
}

/* Processes in other PID namespaces may share the memory, so an id alone proves nothing.
 * Returns all zeros if the owner is gone, and a pid of -1 if that cannot be known. */
static ThreadId find_sharing_owner(const Inquiry *inquiry, const Mapping *mapping, pid_t owner)
{
    g_autofree char *key = g_strdup_printf("owner %d %ju %ju", owner, (uintmax_t)mapping->device,
                                           (uintmax_t)mapping->inode);
    GArray *known = g_hash_table_lookup(inquiry->lookups->arrays, key);
    if (!known) {
        bool sure = true;
        known = threads_with_inner_id(owner);
        for (unsigned i = known->len; i-- > 0;)
            if (!maps_same_memory(g_array_index(known, ThreadId, i), mapping, &sure))
                g_array_remove_index(known, i);
        if (known->len != 1)
            g_array_prepend_val(known, ((ThreadId){.pid = sure && !known->len ? 0 : -1}));
        g_hash_table_insert(inquiry->lookups->arrays, g_steal_pointer(&key), known);
    }
    return g_array_index(known, ThreadId, 0);
}

static void set_owner(const Inquiry *inquiry, Wait *wait, pid_t pid, pid_t tid)
{
    inquiry_add_party(inquiry, wait, pid, tid);
    wait->conclusive = true;
}

static bool has_child(pid_t pid, pid_t tid, pid_t child)
{
    g_autoptr(GArray) children = proc_list_children(pid, tid);
    for (unsigned i = 0; i < children->len; i++)
        if (g_array_index(children, pid_t, i) == child)
            return true;
    return false;
}

/* A lock that was held across fork keeps its owner's id in the parent. If that thread made the
 * call, it lives on as the child's first thread; the others do not. */
static bool find_owner_before_fork(const Inquiry *inquiry, pid_t owner, Wait *wait)
{
    pid_t parent = inquiry->process->stat.parent;
    pid_t tid = process_find_thread(lookups_process(inquiry->lookups, parent, parent), owner);
    if (!(inquiry->process->stat.flags & THREAD_FORKED_WITHOUT_EXEC) ||
        (!tid && owner > address_space_image(inquiry->thread->space)->inner_pid))
        return false;
    bool caller_is_known = tid && proc_has_children_files();
    if (caller_is_known && has_child(parent, tid, inquiry->pid)) {
        set_owner(inquiry, wait, inquiry->pid, inquiry->pid);
        wait->remark = g_strdup("since before this process was forked");
        return true;
    }
    wait->across_fork = true;
    /* If the first thread waits, it makes no difference which one it continues. */
    if (caller_is_known || inquiry->tid == inquiry->pid)
        wait->dead_owner = owner;
    if (tid)
        wait->remark =
            g_strdup_printf("which %s (%d) of the parent held when this process was forked",
                            lookups_party(inquiry->lookups, inquiry->pid, parent, tid).name, tid);
    else
        wait->remark =
            g_strdup_printf("which thread %d held before this process was forked", owner);
    return true;
}

static void find_unrecorded_owner(const Inquiry *inquiry, Wait *wait)
{
    if (stack_reenters_allocator(inquiry->thread->path)) {
        set_owner(inquiry, wait, inquiry->pid, inquiry->tid);
        wait->remark = g_strdup("since it has entered the allocator twice");
        return;
    }
    wait->on_own_process = wait->conclusive = true;
    if (inquiry->process->stat.thread_count == 1)
        wait->remark = g_strdup("which no other thread could release");
}

void find_lock_owner(const Inquiry *inquiry, pid_t owner, Wait *wait)
{
    const Mapping *mapping = maps_find(address_space_maps(inquiry->thread->space), wait->address);
    bool is_shared = !futex_call_from(&inquiry->call).private && (!mapping || mapping->shared);
    if (!owner) {
        if (wait_kind_is_lock(wait->kind) && !is_shared)
            find_unrecorded_owner(inquiry, wait);
        return;
    }
    ThreadId found = {inquiry->pid, process_find_thread(inquiry->cache, owner)};
    if (!found.tid && is_shared)
        found = mapping ? find_sharing_owner(inquiry, mapping, owner) : (ThreadId){.pid = -1};

    if (found.tid)
        set_owner(inquiry, wait, found.pid, found.tid);
    else if (found.pid < 0)
        wait->remark = g_strdup_printf("whose owner %d has exited or is out of sight", owner);
    else if (wait->kind == WAIT_JOIN || stack_caller(inquiry->thread->path) != CALLER_LIBC)
        return;
    else if (is_shared || !find_owner_before_fork(inquiry, owner, wait))
        wait->dead_owner = owner;
}
