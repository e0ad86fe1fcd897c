#include "capture/brief_wait.h"

enum {
    MOST_MISSES = 64
};

struct BriefWait {
    SyscallStat place;     /* where the thread was last found blocked */
    Snapshot snapshot;     /* in that very call, whose bytes it owns; or zeros */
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

BriefWait *brief_wait_new(void)
{
    return g_new0(BriefWait, 1);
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
           value[REGISTER_PC] == place->pc &&
           arch_may_be_in_call(&snapshot->registers, &place->call);
}

const Snapshot *brief_wait_find(BriefWait *wait, SyscallStat *place, unsigned code_version)
{
    if (!place->running)
        wait->place = *place;
    bool found = wait->code_version == code_version && is_at(&wait->snapshot, &wait->place);
    wait->misses = found ? 0 : wait->misses + 1;
    if (found)
        *place = wait->place;
    return found ? &wait->snapshot : NULL;
}

bool brief_wait_is_hopeless(const BriefWait *wait)
{
    return wait->misses > MOST_MISSES;
}

void brief_wait_note(BriefWait *wait, const StackEvent *stack, unsigned code_version)
{
    if (!wait || stack->form != STACK_COPIED || !is_at(&stack->snapshot, &wait->place))
        return;
    for_each_copy(&wait->snapshot, free_bytes);
    wait->snapshot = stack->snapshot;
    wait->code_version = code_version;
    for_each_copy(&wait->snapshot, duplicate_bytes);
}
