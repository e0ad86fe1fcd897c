#include "capture/brief_wait.h"

enum {
    MOST_MISSES = 64
};

struct BriefWait {
    const Memory *memory;
    SyscallStat place;     /* where the thread was last found blocked */
    uint64_t lead_in;      /* the code before its PC */
    Snapshot snapshot;     /* whose bytes it owns; or zeros */
    Syscall call;          /* that the snapshot is in */
    unsigned code_version; /* other code may since have taken the addresses in it */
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

BriefWait *brief_wait_new(const Memory *memory)
{
    BriefWait *wait = g_new0(BriefWait, 1);
    wait->memory = memory;
    return wait;
}

void brief_wait_free(BriefWait *wait)
{
    for_each_copy(&wait->snapshot, free_bytes);
    g_free(wait);
}

static bool is_at(const Snapshot *snapshot, const SyscallStat *place)
{
    const uint64_t *value = snapshot->registers.value;
    return snapshot->in_syscall && value[REGISTER_SP] == place->sp &&
           value[REGISTER_PC] == place->pc;
}

/* A descriptor or a futex word tells apart two callers whose frames have one size. */
static bool is_same_call(const Syscall *first, const Syscall *second)
{
    return first->number == second->number && first->args[0] == second->args[0];
}

static void move_to(BriefWait *wait, const SyscallStat *place)
{
    uint64_t *lead_in = &wait->lead_in;
    if (place->pc != wait->place.pc &&
        !memory_read(wait->memory, place->pc - sizeof *lead_in, lead_in, sizeof *lead_in))
        *lead_in = 0;
    wait->place = *place;
}

const Snapshot *brief_wait_find(BriefWait *wait, SyscallStat *place)
{
    if (!place->running)
        move_to(wait, place);
    bool found = wait->code_version == wait->memory->code.version &&
                 is_at(&wait->snapshot, &wait->place) &&
                 is_same_call(&wait->call, &wait->place.call);
    wait->misses = found ? 0 : wait->misses + 1;
    if (found)
        *place = wait->place;
    return found ? &wait->snapshot : NULL;
}

bool brief_wait_is_hopeless(const BriefWait *wait)
{
    return wait->misses > MOST_MISSES;
}

void brief_wait_note(BriefWait *wait, const Snapshot *snapshot, const Syscall *call)
{
    if (!wait || !is_at(snapshot, &wait->place) ||
        !(call ? is_same_call(call, &wait->place.call)
               : arch_is_in_call(&snapshot->registers, wait->lead_in, &wait->place.call)))
        return;
    for_each_copy(&wait->snapshot, free_bytes);
    wait->snapshot = *snapshot;
    wait->call = wait->place.call;
    wait->code_version = wait->memory->code.version;
    for_each_copy(&wait->snapshot, duplicate_bytes);
}
