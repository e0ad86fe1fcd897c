#include "session/jammed.h"

#include "isolate/peek.h"
#include "procfs/listing.h"
#include "procfs/proc.h"

enum {
    PATIENCE_MS = 200,
    HURRIED_PATIENCE_MS = 20,
    JAMS_BEFORE_HURRY = 3,
};

typedef struct {
    pid_t pid, tid;
    uint64_t address; /* one that can be read */
    const Peek *peek;
} Suspect;

bool jammed_memory_answers(pid_t pid, pid_t tid, int patience_ms)
{
    g_autoptr(Peeks) peeks = peeks_new();
    peek_memory(peeks, pid, tid, 0, 1);
    return peeks_run(peeks, patience_ms);
}

/* Readers are barred only by a writer that holds the lock or waits for it, uninterruptibly. */
static void add_if_suspect(GArray *suspects, pid_t pid)
{
    ThreadStat stat;
    if (!proc_read_stat(pid, pid, &stat))
        return;
    pid_t tid = pid;
    g_autoptr(GArray) others = stat.thread_count > 1 ? proc_list_later_threads(pid, 1) : NULL;
    for (size_t i = 0; others && i < others->len && stat.state != STATE_UNINTERRUPTIBLE; i++) {
        tid = g_array_index(others, pid_t, i);
        proc_read_stat(pid, tid, &stat);
    }
    if (stat.state == STATE_UNINTERRUPTIBLE && stat.stack_start)
        g_array_append_val(suspects, ((Suspect){pid, tid, stat.stack_start, NULL}));
}

/* One job asks them in turn. Returns the place of the one at which it got stuck, or `count`. */
static size_t find_first_jam(Suspect *suspects, size_t count, int patience_ms)
{
    g_autoptr(Peeks) peeks = peeks_new();
    for (Suspect *each = suspects; each < suspects + count; each++)
        each->peek = peek_memory(peeks, each->pid, each->tid, each->address, 1);
    if (peeks_run(peeks, patience_ms))
        return count;
    size_t asked = count;
    while (asked && !suspects[asked - 1].peek->bytes)
        asked--;
    return asked;
}

GHashTable *jammed_find(const GArray *pids)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));
    /* A lone process holds up no other. */
    for (size_t i = 0; pids->len > 1 && i < pids->len; i++)
        add_if_suspect(suspects, g_array_index(pids, pid_t, i));
    GHashTable *jammed = g_hash_table_new(NULL, NULL);
    Suspect *all = (Suspect *)suspects->data;
    for (size_t i = 0; i < suspects->len; i++) {
        bool is_hurried = g_hash_table_size(jammed) >= JAMS_BEFORE_HURRY;
        i += find_first_jam(all + i, suspects->len - i,
                            is_hurried ? HURRIED_PATIENCE_MS : PATIENCE_MS);
        if (i < suspects->len)
            g_hash_table_insert(jammed, GINT_TO_POINTER(all[i].pid), GINT_TO_POINTER(all[i].tid));
    }
    return jammed;
}
