#include "runtimes/go/places.h"

#include "base/hash.h"

enum {
    LOCK_DEPTH = 4,
};

static unsigned place_hash(const void *item)
{
    const GoroutinePlace *place = item;
    return hash_words(hash_add((unsigned)(uintptr_t)place->reason, place->created_at),
                      place->addresses, place->depth);
}

static gboolean place_equal(const void *first, const void *second)
{
    const GoroutinePlace *a = first, *b = second;
    return a->reason == b->reason && a->created_at == b->created_at && a->entry == b->entry &&
           a->is_whole == b->is_whole && a->depth == b->depth &&
           !memcmp(a->addresses, b->addresses, a->depth * sizeof *a->addresses);
}

GHashTable *places_new(void)
{
    return g_hash_table_new_full(place_hash, place_equal, g_free, NULL);
}

static const char *reason_of(const GoProcess *go, const GoroutineFields *fields)
{
    static const char *const words[] = {[STATUS_RUNNABLE] = "runnable",
                                        [STATUS_RUNNING] = "running",
                                        [STATUS_IN_SYSCALL] = "syscall",
                                        [STATUS_WAITING] = "waiting"};
    if (fields->status == STATUS_WAITING && fields->reason < go->reasons->len)
        return go->reasons->pdata[fields->reason];
    return words[fields->status];
}

static void walk_stack(GoProcess *go, const GoroutineFields *fields, MemoryCopy stack, Walk *walk)
{
    Snapshot snapshot = {.parts = {stack}};
    registers_set(&snapshot.registers, REGISTER_SP, fields->sp);
    registers_set(&snapshot.registers, REGISTER_PC, fields->pc);
    if (fields->fp)
        registers_set(&snapshot.registers, REGISTER_FP, fields->fp);
    walk->depth = 0;
    walk->end = WALK_TRUNCATED;
    if (stack.size)
        unwind_snapshot(go->unwinder, go->host->space, &snapshot, walk);
    if (walk->depth && fields->pc != fields->entry) /* it is a return address */
        walk->addresses[0]--;
    /* Only code in a file can be named from here. */
    for (size_t i = 0; i < walk->depth; i++) {
        uint64_t address = walk->addresses[i];
        if (address >= go->code.start && address < go->code.end)
            continue;
        const CodeRange *code = address_space_find_code(go->host->space, address);
        if (!code || !code->module) {
            walk->depth = i;
            walk->end = WALK_TRUNCATED;
        }
    }
}

/* Go 1.19 gives all waits on a semaphore one reason, so the frames tell which are for a lock. */
static size_t find_lock_frame(const GoProcess *go, const GoroutinePlace *place)
{
    for (size_t i = 1; i < MIN(place->depth, LOCK_DEPTH); i++) {
        const char *function = go_function_at(go, place->addresses[i]);
        if (g_str_has_prefix(function, "internal/"))
            function += strlen("internal/");
        if (g_str_has_prefix(function, "sync.runtime_SemacquireMutex") ||
            g_str_has_prefix(function, "sync.runtime_SemacquireRWMutex"))
            return i;
    }
    return 0;
}

static const GoroutinePlace *intern_place(GoProcess *go, const GoroutineFields *fields,
                                          const Walk *walk)
{
    g_autofree GoroutinePlace *place = g_malloc(sizeof *place + walk->depth * sizeof(uint64_t));
    *place = (GoroutinePlace){
        .state = fields->status == STATUS_WAITING    ? GOROUTINE_PARKED
                 : fields->status == STATUS_RUNNABLE ? GOROUTINE_RUNNABLE
                                                     : GOROUTINE_ON_THREAD,
        .reason = reason_of(go, fields),
        .created_at = fields->id == 1 || !fields->created_at ? 0 : fields->created_at - 1,
        .entry = fields->entry,
        .is_whole = walk->end == WALK_WHOLE,
        .depth = walk->depth,
    };
    memcpy(place->addresses, walk->addresses, walk->depth * sizeof(uint64_t));
    const GoroutinePlace *known = g_hash_table_lookup(go->places, place);
    if (known)
        return known;
    place->lock_frame = place->state == GOROUTINE_PARKED ? find_lock_frame(go, place) : 0;
    /* A finalizer may be stuck on a lock. */
    const char *function = go_function_at(go, fields->entry);
    place->is_system = g_str_has_prefix(function, "runtime.") && fields->id != 1 &&
                       !g_str_equal(function, "runtime.corostart") && !place->lock_frame;
    g_hash_table_add(go->places, place);
    return g_steal_pointer(&place);
}

void goroutine_locate(GoProcess *go, const GoroutineFields *fields, MemoryCopy stack,
                      Goroutine *goroutine)
{
    Walk walk;
    walk_stack(go, fields, stack, &walk);
    goroutine->place = intern_place(go, fields, &walk);
    goroutine->lock = 0;
    /* runtime.semacquire1 needs the semaphore's address after it wakes, so it has stored it. */
    size_t frame = goroutine->place->lock_frame;
    if (frame)
        copy_read(&stack, walk.sps[frame] + GO_ARGUMENTS_OFFSET, &goroutine->lock);
}

size_t places_count(GHashTable *places, const Goroutine *goroutines, size_t count)
{
    GHashTableIter each;
    GoroutinePlace *place;
    for (g_hash_table_iter_init(&each, places);
         g_hash_table_iter_next(&each, (void **)&place, NULL);)
        place->count = 0;
    for (size_t i = 0; i < count; i++)
        if (goroutines[i].place)
            ((GoroutinePlace *)goroutines[i].place)->count++;
    size_t used = 0;
    for (g_hash_table_iter_init(&each, places);
         g_hash_table_iter_next(&each, (void **)&place, NULL);)
        if (place->count)
            place->index = used++;
        else
            g_hash_table_iter_remove(&each);
    return used;
}

void goroutine_place_stack(const GoroutinePlace *place, MixedStack *stack)
{
    stack->is_whole = place->is_whole;
    stack->depth = place->depth;
    for (size_t i = 0; i < place->depth; i++)
        stack->frames[i] = (MixedFrame){.address = place->addresses[i]};
}
