#include "timeline/holders.h"

#include "base/hash.h"
#include "timeline/own_frame.h"

enum {
    MOST_CACHED = 4096
};

typedef struct {
    GRefString *place, *stack;
} HolderLabels;

typedef struct {
    pid_t pid;
    uint64_t id;
    GHashTable *waiters; /* of Thread */
} AwaitedLock;

struct Holders {
    const ProcessTable *table;
    GHashTable *locks;    /* owns them; each has a waiter */
    GHashTable *awaited;  /* from a Thread to its lock */
    GHashTable *awaiting; /* from a Thread whose stack is to come to the set of those it held up */
    GHashTable *labels;   /* by path */
    HolderLabels unseen;  /* until that stack has come */
};

static unsigned lock_hash(const void *lock)
{
    return hash_add(((const AwaitedLock *)lock)->pid, ((const AwaitedLock *)lock)->id);
}

static gboolean lock_equal(const void *first, const void *second)
{
    const AwaitedLock *a = first, *b = second;
    return a->pid == b->pid && a->id == b->id;
}

static void lock_free(void *lock)
{
    g_hash_table_unref(((AwaitedLock *)lock)->waiters);
    g_free(lock);
}

static void holder_labels_free(void *labels)
{
    g_ref_string_release(((HolderLabels *)labels)->place);
    g_ref_string_release(((HolderLabels *)labels)->stack);
    g_free(labels);
}

Holders *holders_new(const ProcessTable *table)
{
    Holders *holders = g_new(Holders, 1);
    *holders = (Holders){
        .table = table,
        .locks = g_hash_table_new_full(lock_hash, lock_equal, lock_free, NULL),
        .awaited = g_hash_table_new(NULL, NULL),
        .awaiting = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .labels =
            g_hash_table_new_full(NULL, NULL, (GDestroyNotify)call_path_unref, holder_labels_free),
        .unseen = {labels_intern(FRAME_RUNNING), labels_intern(FRAME_RUNNING)},
    };
    return holders;
}

void holders_free(Holders *holders)
{
    g_hash_table_unref(holders->locks);
    g_hash_table_unref(holders->awaited);
    g_hash_table_unref(holders->awaiting);
    g_hash_table_unref(holders->labels);
    g_ref_string_release(holders->unseen.place);
    g_ref_string_release(holders->unseen.stack);
    g_free(holders);
}

static HolderLabels word_path(const CallPath *path)
{
    g_autoptr(GString) stack = g_string_new(NULL);
    for (size_t i = path->depth; i-- > 0;) {
        SourceFrames frames = call_path_shown_frames(path, i);
        for (size_t j = frames.count; j-- > 0;) {
            g_autofree char *name = g_strdelimit(g_strdup(frames.frames[j].name), ";", ':');
            g_string_append_printf(stack, "%s%s", stack->len ? ";" : "", name);
        }
    }
    SourceFrame own;
    const char *place =
        path_own_frame(path, &own) ? own.name : call_path_frames(path, 0).frames->name;
    return (HolderLabels){labels_intern(place), labels_intern(stack->str)};
}

static const HolderLabels *labels_of(Holders *holders, CallPath *path)
{
    HolderLabels *labels = g_hash_table_lookup(holders->labels, path);
    if (labels)
        return labels;
    if (g_hash_table_size(holders->labels) >= MOST_CACHED)
        g_hash_table_remove_all(holders->labels);
    labels = g_new(HolderLabels, 1);
    *labels = word_path(path);
    g_hash_table_insert(holders->labels, call_path_ref(path), labels);
    return labels;
}

void holders_set_awaited(Holders *holders, Thread *thread, uint64_t lock)
{
    AwaitedLock *old = g_hash_table_lookup(holders->awaited, thread);
    if (old) {
        g_hash_table_remove(holders->awaited, thread);
        g_hash_table_remove(old->waiters, thread);
        if (!g_hash_table_size(old->waiters))
            g_hash_table_remove(holders->locks, old);
    }
    if (!lock)
        return;
    AwaitedLock key = {thread->timeline.labels.pid, lock, NULL};
    AwaitedLock *awaited = g_hash_table_lookup(holders->locks, &key);
    if (!awaited) {
        key.waiters = g_hash_table_new(NULL, NULL);
        awaited = g_memdup2(&key, sizeof key);
        g_hash_table_add(holders->locks, awaited);
    }
    g_hash_table_add(awaited->waiters, thread);
    g_hash_table_insert(holders->awaited, thread, awaited);
}

void holders_take_stack(Holders *holders, const Thread *thread, CallPath *path)
{
    GHashTable *waiters = g_hash_table_lookup(holders->awaiting, thread);
    if (!waiters)
        return;
    const HolderLabels *labels = labels_of(holders, path);
    GHashTableIter each;
    g_hash_table_iter_init(&each, waiters);
    for (Thread *waiter; g_hash_table_iter_next(&each, (void **)&waiter, NULL);)
        timeline_replace_holder(&waiter->timeline, holders->unseen.place, labels->place,
                                labels->stack);
    g_hash_table_remove(holders->awaiting, thread);
}

static GHashTable *awaiting_stack_of(Holders *holders, Thread *holder)
{
    if (!g_hash_table_contains(holders->awaiting, holder))
        g_hash_table_insert(holders->awaiting, holder, g_hash_table_new(NULL, NULL));
    return g_hash_table_lookup(holders->awaiting, holder);
}

/* The next stack of a thread that no longer holds the lock says nothing of its holding. */
static void give_up_on_former(Holders *holders, Thread *waiter, const Thread *holder,
                              int64_t now_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, holders->awaiting);
    for (void *former, *waiters; g_hash_table_iter_next(&each, &former, &waiters);) {
        if (former != holder && g_hash_table_remove(waiters, waiter)) {
            timeline_advance(&waiter->timeline, now_ns);
            timeline_replace_holder(&waiter->timeline, holders->unseen.place, NULL, NULL);
        }
    }
}

void holders_follow(Holders *holders, pid_t pid, const HolderEvent *event, Moment now)
{
    static const HolderLabels none;
    const AwaitedLock *lock =
        g_hash_table_lookup(holders->locks, &(AwaitedLock){pid, event->lock, NULL});
    if (!lock)
        return;
    Thread *holder = process_table_find_thread(
        process_table_find_process(holders->table, event->pid), event->tid);
    bool awaits = holder && (event->awaits_stack || !holder->timeline.path);
    const HolderLabels *found = !holder  ? &none
                                : awaits ? &holders->unseen
                                         : labels_of(holders, holder->timeline.path);
    GHashTableIter each;
    g_hash_table_iter_init(&each, lock->waiters);
    for (Thread *waiter; g_hash_table_iter_next(&each, (void **)&waiter, NULL);) {
        give_up_on_former(holders, waiter, holder, now.ns);
        if (awaits)
            g_hash_table_add(awaiting_stack_of(holders, holder), waiter);
        Labels labels = waiter->timeline.labels;
        if (labels.holder_stack == found->stack)
            continue;
        labels.holder = found->place;
        labels.holder_stack = found->stack;
        timeline_advance(&waiter->timeline, now.ns);
        timeline_settle_if_due(&waiter->timeline, now);
        timeline_set_labels(&waiter->timeline, &labels);
    }
}

void holders_forget_thread(Holders *holders, Thread *thread)
{
    holders_set_awaited(holders, thread, 0);
    g_hash_table_remove(holders->awaiting, thread);
    GHashTableIter each;
    g_hash_table_iter_init(&each, holders->awaiting);
    for (GHashTable *waiters; g_hash_table_iter_next(&each, NULL, (void **)&waiters);)
        g_hash_table_remove(waiters, thread);
}
