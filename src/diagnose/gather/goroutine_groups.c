#include "diagnose/gather/goroutine_groups.h"

#include "base/clock.h"
#include "base/hash.h"
#include "diagnose/goroutine_evidence.h"
#include "diagnose/variable.h"

static const int64_t LEAST_WATCH_NS = 500 * NS_PER_MS, MOST_WATCH_NS = 2 * NS_PER_S;

typedef struct {
    unsigned at_first, stayed, at_last; /* its waiters */
    const char *name;
    bool is_named;
} Lock;

typedef struct {
    ProcessEvidence *process;
    const TrackedThread *thread;
    Goroutines seen;
    int64_t first_ns;  /* when the first look began */
    GHashTable *locks; /* by address */
} GoProcess;

typedef struct {
    const GoroutinePlace *place;
    const char *lock;
    LockProgress progress;
} GoroutineKey;

/* GLib's own hash ignores the high half, which the target chooses. */
static unsigned address_hash(const void *address)
{
    return hash_add(0, (uintptr_t)address);
}

static Lock *lock_at(GoProcess *go, uint64_t address)
{
    Lock *lock = g_hash_table_lookup(go->locks, GSIZE_TO_POINTER(address));
    if (!lock)
        g_hash_table_insert(go->locks, GSIZE_TO_POINTER(address), lock = g_new0(Lock, 1));
    return lock;
}

static void look_first(GoProcess *go)
{
    go->seen = goroutines_look(go->thread->runtime);
    go->first_ns = go->seen.began_ns;
    go->locks = g_hash_table_new_full(address_hash, NULL, NULL, g_free);
    for (size_t i = 0; i < go->seen.count; i++)
        if (go->seen.all[i].lock)
            lock_at(go, go->seen.all[i].lock)->at_first++;
}

static void look_again(GoProcess *go, int64_t watch_ns)
{
    if (!g_hash_table_size(go->locks))
        return;
    g_usleep(MAX(go->first_ns + watch_ns - clock_now_ns(), 0) / NS_PER_US);
    go->seen = goroutines_look(go->thread->runtime);
    for (size_t i = 0; i < go->seen.count; i++) {
        const Goroutine *goroutine = &go->seen.all[i];
        if (!goroutine->lock)
            continue;
        Lock *lock = lock_at(go, goroutine->lock);
        lock->at_last++;
        lock->stayed += goroutine->seen_ns == go->first_ns;
    }
}

static LockProgress progress_of(const Lock *lock)
{
    if (lock->stayed && lock->stayed == lock->at_first)
        return LOCK_STUCK;
    return lock->at_first > 1 && lock->at_last > 1 ? LOCK_CONTENDED : LOCK_UNJUDGED;
}

static GoroutineKey key_of(Evidence *evidence, Symbolizer *symbolizer, GoProcess *go,
                           const Goroutine *goroutine)
{
    if (!goroutine->lock)
        return (GoroutineKey){goroutine->place, NULL, LOCK_NONE};
    Lock *lock = lock_at(go, goroutine->lock);
    if (!lock->is_named) {
        const char *name = variable_at(symbolizer, go->thread->space, goroutine->lock).name;
        lock->name = name ? evidence_text(evidence, "%s", name) : NULL;
        lock->is_named = true;
    }
    return (GoroutineKey){goroutine->place, lock->name, progress_of(lock)};
}

static unsigned key_hash(const void *item)
{
    const GoroutineKey *key = item;
    return hash_add(key->place->index, (uintptr_t)key->lock);
}

static gboolean key_equal(const void *first, const void *second)
{
    const GoroutineKey *a = first, *b = second;
    return a->place == b->place && a->lock == b->lock && a->progress == b->progress;
}

static GoroutineGroup *group_new(Evidence *evidence, PathTable *paths, AddressSpace *space,
                                 const GoroutineKey *key)
{
    const GoroutinePlace *place = key->place;
    GoroutineGroup *group = g_new(GoroutineGroup, 1);
    *group = (GoroutineGroup){place->state,
                              evidence_text(evidence, "%s", place->reason),
                              key->lock,
                              key->progress,
                              .ids = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                              .threads = g_array_new(FALSE, FALSE, sizeof(pid_t))};
    g_autofree MixedStack *stack = g_new(MixedStack, 1);
    goroutine_place_stack(place, stack);
    if (place->depth || place->state != GOROUTINE_ON_THREAD)
        group->path = call_path_from_stack(paths, space, NULL, stack, NULL);
    const CodeRange *code = address_space_find_code(space, place->created_at);
    if (code && code->module) {
        stack->depth = stack->is_whole = 1;
        stack->frames[0] = (MixedFrame){.address = place->created_at};
        group->creator = call_path_from_stack(paths, space, NULL, stack, NULL);
    }
    return group;
}

static int compare_ids(const void *first, const void *second)
{
    const uint64_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

static int compare_groups(const void *first, const void *second)
{
    const GoroutineGroup *a = *(GoroutineGroup *const *)first,
                         *b = *(GoroutineGroup *const *)second;
    if (a->progress != b->progress)
        return (int)a->progress - (int)b->progress;
    if (a->ids->len != b->ids->len)
        return (int)b->ids->len - (int)a->ids->len;
    return compare_ids(a->ids->data, b->ids->data);
}

static GPtrArray *group_goroutines(Evidence *evidence, const EvidenceSources *sources,
                                   GoProcess *go)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)goroutine_group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    for (size_t i = 0; i < go->seen.count; i++) {
        const Goroutine *goroutine = &go->seen.all[i];
        if (!goroutine->place || goroutine->place->is_system)
            continue;
        GoroutineKey key = key_of(evidence, sources->symbolizer, go, goroutine);
        GoroutineGroup *group = g_hash_table_lookup(by_key, &key);
        if (!group) {
            group = group_new(evidence, tracker_paths(sources->tracker), go->thread->space, &key);
            g_hash_table_insert(by_key, g_memdup2(&key, sizeof key), group);
            g_ptr_array_add(groups, group);
        }
        g_array_append_val(group->ids, goroutine->id);
        if (goroutine->thread > 0)
            g_array_append_val(group->threads, goroutine->thread);
        group->longest_ns = MAX(group->longest_ns, go->seen.began_ns - goroutine->since_ns);
    }
    for (unsigned i = 0; i < groups->len; i++)
        g_array_sort(((GoroutineGroup *)groups->pdata[i])->ids, compare_ids);
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

void gather_goroutines(Evidence *evidence, const EvidenceSources *sources)
{
    g_autoptr(GArray) go_processes = g_array_new(FALSE, FALSE, sizeof(GoProcess));
    for (unsigned i = 0; i < evidence->processes->len; i++) {
        ProcessEvidence *process = evidence->processes->pdata[i];
        GoProcess go = {process, .thread = ((ThreadEvidence *)process->threads->pdata[0])->sampled};
        if (!runtime_has_goroutines(go.thread->runtime))
            continue;
        look_first(&go);
        g_array_append_val(go_processes, go);
    }
    for (unsigned i = 0; i < go_processes->len; i++) {
        GoProcess *go = &g_array_index(go_processes, GoProcess, i);
        if (evidence->watched_ns)
            look_again(go, CLAMP(evidence->watched_ns, LEAST_WATCH_NS, MOST_WATCH_NS));
        if (go->seen.count)
            go->process->goroutines = group_goroutines(evidence, sources, go);
        else
            evidence_note(evidence, "The goroutines of a Go program could not be read.");
        g_hash_table_unref(go->locks);
    }
}
