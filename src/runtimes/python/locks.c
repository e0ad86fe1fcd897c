#include "runtimes/python/locks.h"

#include "runtimes/python/objects.h"
#include "runtimes/python/threads.h"

#include <linux/futex.h>
#include <pthread.h>

enum {
    WORD = sizeof(uint64_t),
    /* From the GIL's `interval`, which a free-threaded build puts a word further in. */
    GIL_LAST_HOLDER = 8,
    GIL_LOCKED = 16,
    GIL_CONDITIONS = 32,
    CONDITION_SIZE = sizeof(pthread_cond_t) + sizeof(pthread_mutex_t),
    GIL_SIZE = GIL_CONDITIONS + 2 * CONDITION_SIZE,
    /* A lock's object is in a register that one of the next few frames has saved. */
    SEARCHED_STACK = 1024,
    MOST_FIELDS = 16,
};

/* In those that have an owner, its ident is the word after the lock. */
static const struct {
    const char *name;
    LockKind kind;
} lock_types[] = {
    {"_thread.lock", LOCK_PLAIN},          {"_thread.RLock", LOCK_REENTRANT},
    {"_queue.SimpleQueue", LOCK_OF_QUEUE}, {"_io.BufferedWriter", LOCK_OF_FILE},
    {"_io.BufferedReader", LOCK_OF_FILE},  {"_io.BufferedRandom", LOCK_OF_FILE},
};

uint64_t lock_futex(const Snapshot *snapshot)
{
    const uint64_t *value = snapshot->registers.value;
    uint64_t operation = value[REGISTER_SECOND_ARGUMENT] & ~(uint64_t)FUTEX_CLOCK_REALTIME;
    return snapshot->in_syscall &&
                   (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE)
               ? value[REGISTER_FIRST_ARGUMENT]
               : 0;
}

static uint64_t find_gil(Heap *heap, uint64_t state)
{
    const PythonLayout *layout = heap->layout;
    if (layout->at.runtime_gil)
        return layout->runtime + layout->at.runtime_gil;
    uint64_t newest = layout->runtime + layout->at.runtime_interpreters;
    uint64_t interpreter = heap_word(heap, state ? state + STATE_INTERPRETER : newest);
    return heap_word(heap, interpreter + layout->at.interpreter_gil) +
           (layout->free_threaded ? WORD : 0);
}

/* In musl each waiter has a futex of its own, in a list that the condition variable heads. */
static bool is_queued_on(Heap *heap, uint64_t condition, uint64_t futex)
{
    enum {
        HEAD = 8,
        NEXT = 8,
        FUTEX = 20,
        MOST_WAITERS = 1000,
    };
    uint64_t waiter = heap_word(heap, condition + HEAD);
    for (int i = 0; waiter && waiter + FUTEX != futex && i < MOST_WAITERS; i++)
        waiter = heap_word(heap, waiter + NEXT);
    return waiter + FUTEX == futex;
}

static bool is_of_gil(Heap *heap, uint64_t gil, uint64_t futex)
{
    uint64_t to_take = gil + GIL_CONDITIONS, to_give = to_take + CONDITION_SIZE;
    return futex - gil < GIL_SIZE ||
           (heap->layout->uses_musl &&
            (is_queued_on(heap, to_take, futex) || is_queued_on(heap, to_give, futex)));
}

static LockKind kind_of(Heap *heap, uint64_t object)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lock_types); i++)
        if (object_is_a(heap, object, lock_types[i].name))
            return lock_types[i].kind;
    return LOCK_NONE;
}

/* The object's lock, if the object holds `target` or points to it. */
static uint64_t try_object(Heap *heap, uint64_t object, uint64_t target)
{
    for (int i = 0; i < MOST_FIELDS; i++) {
        uint64_t field = python_field(heap->layout, object, i);
        if (lock_address(target) != field && heap_word(heap, field) != target)
            continue;
        LockKind kind = kind_of(heap, object);
        /* The others are small, so a later field would belong to their neighbour. */
        bool is_within = !i || kind == LOCK_OF_FILE || (kind == LOCK_OF_QUEUE && i < 3);
        return kind && is_within ? field | kind : 0;
    }
    return 0;
}

static uint64_t search_stack(Heap *heap, uint64_t target)
{
    uint64_t sp = heap->source->snapshot->registers.value[REGISTER_SP];
    for (uint64_t at = sp; at < sp + SEARCHED_STACK; at += WORD) {
        uint64_t word = heap_word(heap, at);
        uint64_t lock = word % (2 * WORD) == 0 ? try_object(heap, word, target) : 0;
        if (lock)
            return lock;
    }
    return 0;
}

uint64_t lock_find(Heap *heap, uint64_t state, uint64_t futex)
{
    const PythonLayout *layout = heap->layout;
    uint64_t gil = lock_address(find_gil(heap, state));
    if (is_of_gil(heap, gil, futex))
        return gil | LOCK_GIL;
    if (!state)
        return 0;
    if (layout->minor < 13 ||
        futex - heap->source->snapshot->registers.value[REGISTER_SP] > SEARCHED_STACK)
        return search_stack(heap, futex);
    /* A PyMutex's waiter has a semaphore on its stack, right after the address that it waits on. */
    uint64_t parked_on = heap_word(heap, futex - WORD);
    if (layout->free_threaded && parked_on - state < layout->at.thread_frame)
        return lock_address(heap_word(heap, state + STATE_INTERPRETER)) | LOCK_WORLD;
    uint64_t lock = try_object(heap, lock_address(parked_on) - layout->at.object_size, parked_on);
    return lock || !parked_on ? lock : search_stack(heap, parked_on);
}

static uint64_t holder_ident(const PythonLayout *layout, uint64_t lock, WordReader *read,
                             void *context)
{
    uint64_t address = lock_address(lock), locked, state, ident;
    switch (lock_kind(lock)) {
    case LOCK_GIL:
        return read(context, address + GIL_LOCKED, &locked) && (int32_t)locked > 0 &&
                       read(context, address + GIL_LAST_HOLDER, &state) &&
                       read(context, state + layout->at.thread_id, &ident)
                   ? ident
                   : 0;
    case LOCK_REENTRANT:
    case LOCK_OF_FILE:
        return read(context, address + WORD, &ident) ? ident : 0;
    default:
        return 0;
    }
}

/* The kernel clears the id when a thread exits. Later its stack may be unmapped. */
pid_t lock_holder(const PythonLayout *layout, uint64_t lock, WordReader *read, void *context)
{
    uint64_t ident = holder_ident(layout, lock, read, context), word;
    if (!ident)
        return 0;
    if (read(context, ident + layout->pthread_tid, &word) && (pid_t)word > 0)
        return (pid_t)word;
    return lock_kind(lock) == LOCK_GIL ? 0 : -1;
}
