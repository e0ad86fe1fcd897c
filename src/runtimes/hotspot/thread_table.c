#include "runtimes/hotspot/thread_table.h"

#include "base/clock.h"

/* A name can change at any time, but few do: one that has stayed is read less and less often. */
static const int64_t FIRST_INTERVAL_NS = 250 * NS_PER_MS;
static const int64_t LONGEST_INTERVAL_NS = 30 * NS_PER_S;
static const int64_t LISTING_INTERVAL_NS = NS_PER_S;

struct ThreadTable {
    const RuntimeHost *host;
    const Vm *vm;
    GHashTable *known;
    GHashTable *listed; /* each JavaThread, by its id in the JVM's own namespace */
    int64_t next_listing_ns;
};

static void known_thread_free(void *item)
{
    KnownThread *known = item;
    g_clear_pointer(&known->blocked.words, g_array_unref);
    g_free(known->name);
    g_free(known);
}

ThreadTable *thread_table_new(const RuntimeHost *host, const Vm *vm)
{
    ThreadTable *table = g_new(ThreadTable, 1);
    *table = (ThreadTable){host, vm, g_hash_table_new_full(NULL, NULL, NULL, known_thread_free),
                           g_hash_table_new(NULL, NULL), 0};
    return table;
}

void thread_table_free(ThreadTable *table)
{
    g_hash_table_unref(table->known);
    g_hash_table_unref(table->listed);
    g_free(table);
}

KnownThread *thread_table_get(ThreadTable *table, pid_t tid)
{
    KnownThread *known = g_hash_table_lookup(table->known, GINT_TO_POINTER(tid));
    if (!known) {
        known = g_new0(KnownThread, 1);
        g_hash_table_insert(table->known, GINT_TO_POINTER(tid), known);
    }
    return known;
}

void thread_table_remove(ThreadTable *table, pid_t tid)
{
    g_hash_table_remove(table->known, GINT_TO_POINTER(tid));
}

void thread_table_note_stack(ThreadTable *table, KnownThread *known, const MemoryCopy *stack)
{
    if (known->sampled_ns < known->next_naming_ns && known->name)
        return;
    known->thread = thread_of_stack(table->vm, stack);
    if (known->thread)
        known->next_naming_ns = 0;
}

static uint64_t listed_thread(const ThreadTable *table, pid_t inner_tid)
{
    uint64_t thread =
        GPOINTER_TO_SIZE(g_hash_table_lookup(table->listed, GINT_TO_POINTER(inner_tid)));
    return thread_id(table->vm, thread) == inner_tid ? thread : 0;
}

uint64_t thread_table_locate(ThreadTable *table, pid_t tid)
{
    const KnownThread *known = thread_table_get(table, tid);
    pid_t inner_tid = host_inner_tid(table->host, tid);
    if (known->thread && thread_id(table->vm, known->thread) == inner_tid)
        return known->thread;
    if (!listed_thread(table, inner_tid) && known->sampled_ns >= table->next_listing_ns) {
        g_hash_table_remove_all(table->listed);
        for (ThreadCursor each = {0}; threads_next(table->vm, &each);)
            g_hash_table_insert(table->listed, GINT_TO_POINTER(thread_id(table->vm, each.thread)),
                                GSIZE_TO_POINTER(each.thread));
        table->next_listing_ns = clock_now_ns() + LISTING_INTERVAL_NS;
    }
    return listed_thread(table, inner_tid);
}

const char *thread_table_name(ThreadTable *table, pid_t tid, const char *kernel_name)
{
    KnownThread *known = thread_table_get(table, tid);
    if (known->sampled_ns < known->next_naming_ns)
        return known->name;
    VmName name = thread_name(table->vm, thread_table_locate(table, tid), kernel_name);
    if (*name.text && g_strcmp0(name.text, known->name)) {
        g_free(known->name);
        known->name = g_strdup(name.text);
        known->naming_interval_ns = 0;
    }
    known->naming_interval_ns =
        CLAMP(2 * known->naming_interval_ns, FIRST_INTERVAL_NS, LONGEST_INTERVAL_NS);
    known->next_naming_ns = known->sampled_ns + known->naming_interval_ns;
    return known->name;
}
