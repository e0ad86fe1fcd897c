#include "runtimes/go/goroutines.h"

#include "base/clock.h"
#include "runtimes/go/globals.h"
#include "runtimes/go/places.h"
#include "runtimes/go/scattered_reads.h"

enum {
    MOST_GOROUTINES = 2 << 20,
    LONGEST_LOOK_S = 5,
    BATCH = 512,
    MOST_STACK_BYTES = 128 << 10,
    TRIES = 3,
    SEARCH_PAUSE = 100, /* times as long as the search took */
};

/* The goroutines of one batch whose stacks are yet to be read. */
typedef struct {
    size_t count;
    size_t indexes[BATCH];
    uint64_t addresses[BATCH];
} Pending;

bool runtime_has_goroutines(Runtime *runtime)
{
    const GoProcess *go = go_process_of(runtime);
    return go && go->layout;
}

static bool shares_clock(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/time", pid);
    g_autofree char *its = g_file_read_link(path, NULL);
    g_autofree char *ours = g_file_read_link("/proc/self/ns/time", NULL);
    return !g_strcmp0(its, ours);
}

static bool prepare(GoProcess *go)
{
    if (go->list_address)
        return true;
    int64_t began_ns = clock_now_ns();
    if (began_ns < go->search_again_ns)
        return false;
    go->list_address = go_find_goroutine_list(go);
    go->search_again_ns = began_ns + (clock_now_ns() - began_ns) * SEARCH_PAUSE;
    if (!go->list_address)
        return false;
    go->shares_clock = shares_clock(go->host->pid);
    go->reasons = go_read_wait_reasons(go);
    go->unwinder = unwinder_new();
    go->goroutines = g_array_new(FALSE, TRUE, sizeof(Goroutine));
    go->fields = g_array_new(FALSE, TRUE, sizeof(GoroutineFields));
    go->places = places_new();
    return true;
}

void go_process_forget_goroutines(GoProcess *go)
{
    g_clear_pointer(&go->reasons, g_ptr_array_unref);
    g_clear_pointer(&go->unwinder, unwinder_free);
    g_clear_pointer(&go->goroutines, g_array_unref);
    g_clear_pointer(&go->fields, g_array_unref);
    g_clear_pointer(&go->places, g_hash_table_unref);
}

static Goroutine *goroutine_at(const GoProcess *go, size_t index)
{
    return &g_array_index(go->goroutines, Goroutine, index);
}

static GoroutineFields *fields_at(const GoProcess *go, size_t index)
{
    return &g_array_index(go->fields, GoroutineFields, index);
}

/* Returns whether its stack has to be read. The count of a goroutine's runs wraps at 256, so a busy
 * one can seem not to have run. So one that ran before the last look is read in any case. */
static bool note_fields(GoProcess *go, size_t index, GoroutineFields now, int64_t began_ns)
{
    GoroutineFields *last = fields_at(go, index);
    Goroutine *goroutine = goroutine_at(go, index);
    bool has_stayed = now.status == STATUS_WAITING && fields_show_same_wait(last, &now);
    bool is_known = has_stayed && !last->ran_lately && goroutine->place && goroutine->place->depth;
    now.ran_lately = !has_stayed && last->status != STATUS_UNUSED;
    *last = now;
    if (!has_stayed)
        *goroutine = (Goroutine){.id = now.id, .seen_ns = began_ns, .since_ns = began_ns};
    if (now.waiting_since_ns > 0 && go->shares_clock)
        goroutine->since_ns = MIN(goroutine->since_ns, now.waiting_since_ns);
    return now.status != STATUS_UNUSED && !is_known;
}

/* A stack counts only if its goroutine is the same before and after. The others stay pending. */
static void read_stacks(GoProcess *go, Pending *pending, int64_t began_ns)
{
    RemoteRead stacks[BATCH];
    GoroutineFields after[BATCH];
    for (size_t i = 0; i < pending->count; i++) {
        const GoroutineFields *fields = fields_at(go, pending->indexes[i]);
        size_t size = fields->sp ? MIN(fields->stack_high - fields->sp, MOST_STACK_BYTES) : 0;
        stacks[i] = (RemoteRead){fields->sp, .size = size};
    }
    g_autofree void *bytes = read_scattered(go->host->memory, stacks, pending->count);
    (void)bytes;
    goroutine_fields_read(go, pending->addresses, pending->count, after);
    size_t left = 0;
    for (size_t i = 0; i < pending->count; i++) {
        size_t index = pending->indexes[i];
        const GoroutineFields *before = fields_at(go, index);
        if (!stacks[i].size || fields_show_same_stack(before, &after[i])) {
            MemoryCopy stack = {stacks[i].address, stacks[i].copied, stacks[i].buffer};
            goroutine_locate(go, before, stack, goroutine_at(go, index));
        } else if (note_fields(go, index, after[i], began_ns)) {
            pending->indexes[left] = index;
            pending->addresses[left++] = pending->addresses[i];
        }
    }
    pending->count = left;
}

static void find_threads(GoProcess *go, size_t first, size_t count)
{
    RemoteRead reads[BATCH];
    size_t wanted = 0;
    for (size_t i = first; i < first + count; i++) {
        Goroutine *goroutine = goroutine_at(go, i);
        if (goroutine->place && goroutine->place->state == GOROUTINE_ON_THREAD)
            reads[wanted++] = (RemoteRead){fields_at(go, i)->m + go->layout->thread_id,
                                           sizeof goroutine->thread, &goroutine->thread, 0};
    }
    remote_memory_read_many(go->host->memory, reads, wanted);
}

static void look_at_batch(GoProcess *go, const uint64_t *addresses, size_t first, size_t count,
                          int64_t began_ns)
{
    GoroutineFields fields[BATCH];
    Pending pending = {0};
    goroutine_fields_read(go, addresses + first, count, fields);
    for (size_t i = 0; i < count; i++)
        if (note_fields(go, first + i, fields[i], began_ns)) {
            pending.indexes[pending.count] = first + i;
            pending.addresses[pending.count++] = addresses[first + i];
        }
    for (int tries = 0; pending.count && tries < TRIES; tries++)
        read_stacks(go, &pending, began_ns);
    for (size_t i = 0; i < pending.count; i++) {
        GoroutineFields *moving = fields_at(go, pending.indexes[i]);
        moving->status = STATUS_RUNNING;
        goroutine_locate(go, moving, (MemoryCopy){0}, goroutine_at(go, pending.indexes[i]));
    }
    find_threads(go, first, count);
}

/* The list only ever grows. */
static GArray *read_list(const GoProcess *go)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t slice[2];
    if (!remote_memory_read(go->host->memory, go->list_address, slice, sizeof slice))
        return addresses;
    if (slice[1] > MOST_GOROUTINES)
        host_note(go->host, "Only the first %d goroutines are read.", MOST_GOROUTINES);
    g_array_set_size(addresses, MIN(slice[1], MOST_GOROUTINES));
    RemoteRead read = {slice[0], addresses->len * sizeof(uint64_t), addresses->data, 0};
    remote_memory_read_many(go->host->memory, &read, 1);
    return g_array_set_size(addresses, read.copied / sizeof(uint64_t));
}

Goroutines goroutines_look(Runtime *runtime)
{
    GoProcess *go = go_process_of(runtime);
    Goroutines seen = {.began_ns = clock_now_ns()};
    if (!go || !go->layout || !prepare(go))
        return seen;
    g_autoptr(GArray) addresses = read_list(go);
    g_array_set_size(go->goroutines, addresses->len);
    g_array_set_size(go->fields, addresses->len);
    while (seen.count < addresses->len &&
           clock_now_ns() - seen.began_ns < LONGEST_LOOK_S * NS_PER_S) {
        size_t count = MIN(addresses->len - seen.count, BATCH);
        look_at_batch(go, (const void *)addresses->data, seen.count, count, seen.began_ns);
        seen.count += count;
    }
    if (seen.count < addresses->len)
        host_note(go->host, "Some goroutines are missing: reading them took over %d seconds.",
                  LONGEST_LOOK_S);
    g_array_set_size(go->fields, seen.count);
    seen.all = (const void *)g_array_set_size(go->goroutines, seen.count)->data;
    seen.place_count = places_count(go->places, seen.all, seen.count);
    return seen;
}
