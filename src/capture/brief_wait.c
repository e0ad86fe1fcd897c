#include "capture/brief_wait.h"

#include "base/clock.h"

enum {
    MOST_PLACES = 8,
    MOST_MISSES = 512,
};

/* A place that is missed less often than this misplaces too little time to matter. */
static const int64_t KEPT_NS = 5 * NS_PER_S;

typedef struct {
    BriefWait wait;        /* owns the bytes of its snapshot, which is zeros until one is noted */
    uint64_t lead_in;      /* the code before the PC */
    unsigned code_version; /* other code may since have taken the addresses in the snapshot */
    bool was_blocked;      /* in the snapshot */
    int64_t missed_ns;
} Place;

struct BriefWaits {
    const Memory *memory;
    GQueue places; /* the last that was missed comes first */
    int misses;
};

static void for_each_copy(Snapshot *snapshot, void (*visit)(MemoryCopy *copy))
{
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        visit(&snapshot->parts[i]);
    visit(&snapshot->runtime);
}

static void duplicate_bytes(MemoryCopy *copy)
{
    copy->bytes = g_memdup2(copy->bytes, copy->size);
}

static void free_bytes(MemoryCopy *copy)
{
    g_free((void *)copy->bytes);
}

static void free_stack(BriefWait *wait)
{
    for_each_copy(&wait->snapshot, free_bytes);
    g_free(wait->kernel_stack);
}

static void free_place(void *place)
{
    free_stack(&((Place *)place)->wait);
    g_free(place);
}

BriefWaits *brief_waits_new(const Memory *memory)
{
    BriefWaits *waits = g_new0(BriefWaits, 1);
    waits->memory = memory;
    return waits;
}

void brief_waits_free(BriefWaits *waits)
{
    g_queue_clear_full(&waits->places, free_place);
    g_free(waits);
}

/* A descriptor or a futex word tells apart two callers whose frames have one size. */
static bool is_same_call(const Syscall *first, const Syscall *second)
{
    return first->number == second->number && first->args[0] == second->args[0];
}

/* For a wait that was not located, the best guess is the last one in its state. */
static bool matches(const BriefWait *wait, ThreadState state, const SyscallStat *place)
{
    if (place->running)
        return wait->state == state;
    return wait->place.sp == place->sp && wait->place.pc == place->pc &&
           is_same_call(&wait->place.call, &place->call);
}

static Place *find_place(BriefWaits *waits, ThreadState state, const SyscallStat *place)
{
    for (GList *link = waits->places.head; link; link = link->next)
        if (matches(&((Place *)link->data)->wait, state, place))
            return link->data;
    return NULL;
}

/* `known` may be NULL. */
static void note_miss(BriefWaits *waits, Place *known, ThreadState state, const SyscallStat *place)
{
    if (!g_queue_remove(&waits->places, known)) {
        known = g_new0(Place, 1);
        uint64_t *lead_in = &known->lead_in;
        if (!memory_read(waits->memory, place->pc - sizeof *lead_in, lead_in, sizeof *lead_in))
            *lead_in = 0;
    }
    if (!known->was_blocked)
        known->wait.state = state;
    known->wait.place = *place;
    known->missed_ns = clock_now_ns();
    g_queue_push_head(&waits->places, known);
    if (waits->places.length > MOST_PLACES)
        free_place(g_queue_pop_tail(&waits->places));
}

static bool has_stack(const BriefWaits *waits, const Place *known)
{
    return known->wait.snapshot.in_syscall && known->code_version == waits->memory->code.version &&
           known->wait.snapshot.taken_ns > clock_now_ns() - KEPT_NS;
}

const BriefWait *brief_waits_find(BriefWaits *waits, ThreadState state, const SyscallStat *place)
{
    Place *known = find_place(waits, state, place);
    if (!place->running)
        note_miss(waits, known, state, place);
    bool found = known && has_stack(waits, known);
    waits->misses = found ? 0 : waits->misses + 1;
    return found ? &known->wait : NULL;
}

bool brief_waits_are_hopeless(const BriefWaits *waits)
{
    return waits->misses > MOST_MISSES;
}

static bool is_in(const Snapshot *snapshot, const Syscall *call, const Place *known)
{
    const SyscallStat *place = &known->wait.place;
    const uint64_t *value = snapshot->registers.value;
    return snapshot->in_syscall && value[REGISTER_SP] == place->sp &&
           value[REGISTER_PC] == place->pc &&
           (call ? is_same_call(call, &place->call)
                 : arch_is_in_call(&snapshot->registers, known->lead_in, &place->call));
}

static void keep_stack(Place *known, ThreadState state, const StackEvent *stack)
{
    BriefWait *wait = &known->wait;
    free_stack(wait);
    wait->snapshot = stack->snapshot;
    for_each_copy(&wait->snapshot, duplicate_bytes);
    wait->kernel_stack = g_strdup(stack->kernel_stack);
    known->was_blocked = state != STATE_RUNNING;
    /* Only this proves that the state and the place were read in one wait. */
    if (known->was_blocked)
        wait->state = state;
}

void brief_waits_note(BriefWaits *waits, ThreadState state, const StackEvent *stack,
                      const Syscall *call)
{
    if (!waits)
        return;
    const Place *oldest = g_queue_peek_tail(&waits->places);
    if (oldest && oldest->missed_ns < stack->snapshot.taken_ns - KEPT_NS)
        free_place(g_queue_pop_tail(&waits->places));
    for (GList *link = waits->places.head; link; link = link->next) {
        Place *known = link->data;
        /* A running stack may be cut short, and lacks the kernel's frames of the wait. */
        bool has_better = state == STATE_RUNNING && known->was_blocked && has_stack(waits, known);
        if (has_better || !is_in(&stack->snapshot, call, known))
            continue;
        keep_stack(known, state, stack);
        known->code_version = waits->memory->code.version;
    }
}
