#include "capture/perf/brief_wait.h"

enum {
    MOST_MISSES = 16
};

static bool is_at(const Snapshot *snapshot, const SyscallStat *place)
{
    const uint64_t *value = snapshot->registers.value;
    return snapshot->in_syscall && value[REGISTER_SP] == place->sp &&
           value[REGISTER_PC] == place->pc;
}

const Snapshot *brief_wait_find(WatchedThread *thread, SyscallStat *place)
{
    if (!thread->samples.brief_wait)
        thread->samples.brief_wait = g_new0(BriefWait, 1);
    BriefWait *wait = thread->samples.brief_wait;
    if (!place->running)
        wait->place = *place;
    bool found = is_at(&wait->snapshot, &wait->place);
    wait->misses = found ? 0 : wait->misses + 1;
    if (found)
        *place = wait->place;
    return found ? &wait->snapshot : NULL;
}

bool brief_wait_is_hopeless(const WatchedThread *thread)
{
    return thread->samples.brief_wait->misses > MOST_MISSES;
}

void brief_wait_note_sample(WatchedThread *thread, const Snapshot *snapshot)
{
    BriefWait *wait = thread->samples.brief_wait;
    if (!wait || !is_at(snapshot, &wait->place))
        return;
    g_free((void *)wait->snapshot.parts[0].bytes);
    wait->snapshot = *snapshot;
    MemoryCopy *stack = &wait->snapshot.parts[0];
    stack->bytes = g_memdup2(stack->bytes, stack->size);
}

void brief_wait_forget(WatchedThread *thread)
{
    g_autofree BriefWait *wait = g_steal_pointer(&thread->samples.brief_wait);
    if (wait)
        g_free((void *)wait->snapshot.parts[0].bytes);
}
