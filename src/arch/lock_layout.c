#include "arch/lock_layout.h"

#include "arch/syscalls.h"

#include <linux/futex.h>
#include <string.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

enum {
    MOST_THREAD_ID = 1 << 22
};

typedef struct {
    uint32_t lock, count, owner, users, kind, spins, robust_list[4];
} GlibcMutex;

enum {
    MUTEX_TYPE = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_CEILING = 64,
    MUTEX_FLAGS = MUTEX_ROBUST | MUTEX_CEILING | 128 | 256 | 512, /* shared, and two for elision */
    MUTEX_CEILING_SHIFT = 19,
    MUTEX_CONTENDED = 2,
};

typedef struct {
    uint32_t readers, writers, phase_futex, writers_futex, unused[2], writer, shared;
} GlibcRwlock;

enum {
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_HAS_WRITER = 2,
    RWLOCK_READER_SHIFT = 3,
    RWLOCK_FUTEX_USED = 2,
};

static bool is_thread_id(uint32_t id)
{
    return id > 0 && id <= MOST_THREAD_ID;
}

/* The kernel itself defines this one. */
static bool decode_inheriting(const FutexCall *call, LockLayout *lock)
{
    *lock = (LockLayout){.kind = LAYOUT_MUTEX, .owner = *call->word & FUTEX_TID_MASK};
    return call->operation == FUTEX_LOCK_PI || call->operation == FUTEX_LOCK_PI2;
}

static bool decode_glibc_mutex(const FutexCall *call, LockLayout *lock)
{
    GlibcMutex mutex;
    memcpy(&mutex, call->word, sizeof mutex);
    *lock = (LockLayout){.kind = LAYOUT_MUTEX, .owner = mutex.owner};
    if (!is_thread_id(mutex.owner) || !is_thread_id(mutex.users) ||
        mutex.kind & ~(MUTEX_TYPE | MUTEX_FLAGS) || (call->operation != FUTEX_WAIT && !call->timed))
        return false;
    if (mutex.kind & MUTEX_ROBUST)
        return mutex.lock == (mutex.owner | FUTEX_WAITERS);
    if (mutex.robust_list[0] || mutex.robust_list[2])
        return false;
    if (mutex.kind & MUTEX_CEILING)
        return call->expected % (1 << MUTEX_CEILING_SHIFT) == MUTEX_CONTENDED;
    /* The word may be 1 by now, while a waiter that was woken has yet to mark it again. */
    return call->expected == MUTEX_CONTENDED && mutex.lock && mutex.lock <= MUTEX_CONTENDED &&
           ((mutex.kind & MUTEX_TYPE) == MUTEX_RECURSIVE) == (mutex.count > 0);
}

static bool decode_glibc_rwlock_at(const FutexCall *call, unsigned offset, LockLayout *lock)
{
    GlibcRwlock rwlock;
    memcpy(&rwlock, (const char *)call->word - offset, sizeof rwlock);
    *lock = (LockLayout){.kind = LAYOUT_RWLOCK, .offset = offset};
    if (*call->word != call->expected || !(call->expected & RWLOCK_FUTEX_USED) ||
        rwlock.unused[0] || rwlock.unused[1] || rwlock.shared > 1 ||
        !(rwlock.readers & RWLOCK_HAS_WRITER) || (rwlock.writers_futex & ~RWLOCK_FUTEX_USED) != 1 ||
        (rwlock.phase_futex & ~RWLOCK_FUTEX_USED) != (rwlock.readers & RWLOCK_WRITE_PHASE))
        return false;
    if (rwlock.readers & RWLOCK_WRITE_PHASE) {
        lock->owner = rwlock.writer;
        return is_thread_id(rwlock.writer);
    }
    lock->readers = rwlock.readers >> RWLOCK_READER_SHIFT;
    return is_thread_id(lock->readers) && !rwlock.writer;
}

static bool decode_glibc_rwlock(const FutexCall *call, LockLayout *lock)
{
    return decode_glibc_rwlock_at(call, offsetof(GlibcRwlock, phase_futex), lock) ||
           decode_glibc_rwlock_at(call, offsetof(GlibcRwlock, writers_futex), lock);
}

/* Its type, the word, and a count of waiters. The default type records no owner. */
static bool decode_musl_mutex(const FutexCall *call, LockLayout *lock)
{
    const uint32_t type = call->word[-1], held = *call->word & ~FUTEX_WAITERS;
    const uint32_t type_bits = 15, shared = 128, busy = 16;
    *lock = (LockLayout){.kind = LAYOUT_MUTEX, .owner = type & type_bits ? held : 0, .offset = 4};
    return call->operation == FUTEX_WAIT && *call->word == call->expected &&
           call->expected & FUTEX_WAITERS && !(type & ~(type_bits | shared)) &&
           is_thread_id(call->word[1]) && (lock->owner ? is_thread_id(held) : held == busy);
}

/* glibc sleeps on the thread's id or, from 2.43, on its state further on. In both, the id is known
 * by the head of the robust list that follows it, which holds the offset of a mutex's links. */
static bool decode_glibc_join(const FutexCall *call, LockLayout *lock)
{
    const int64_t robust_offset = -(int64_t)offsetof(GlibcMutex, robust_list[2]);
    const size_t id_to_offset = 24;
    const uint32_t exiting = 1, joinable = 2;
    if (!call->join_bytes || *call->word != call->expected)
        return false;
    for (size_t back = 0; back <= JOIN_BYTES_BEFORE; back += sizeof(uint32_t)) {
        const uint8_t *id = call->join_bytes + JOIN_BYTES_BEFORE - back;
        if (!memcmp(id + id_to_offset, &robust_offset, sizeof robust_offset)) {
            *lock = (LockLayout){.kind = LAYOUT_JOIN};
            memcpy(&lock->owner, id, sizeof lock->owner);
            return is_thread_id(lock->owner) &&
                   (!back || call->expected == joinable || call->expected == exiting);
        }
    }
    return false;
}

/* musl sleeps on the thread's state, two words after its id. */
static bool decode_musl_join(const FutexCall *call, LockLayout *lock)
{
    const uint32_t joinable = 2;
    *lock = (LockLayout){.kind = LAYOUT_JOIN, .owner = call->word[-2]};
    return call->joins && call->operation == FUTEX_WAIT && call->expected == joinable &&
           *call->word == joinable && is_thread_id(lock->owner);
}

FutexCall futex_call_from(const Syscall *call)
{
    const uint64_t *args = call->args;
    bool timed = call_has_timeout(call);
    switch (syscall_info(call->number)->form) {
    case FORM_FUTEX:
        return (FutexCall){args[0], (int)args[1] & FUTEX_CMD_MASK, args[2], timed,
                           .private = args[1] & FUTEX_PRIVATE_FLAG};
    case FORM_FUTEX2:
        return (FutexCall){args[0], FUTEX_WAIT_BITSET, args[1], timed,
                           .private = args[3] & FUTEX_PRIVATE_FLAG};
    default:
        return (FutexCall){0};
    }
}

bool futex_may_have_owner(const FutexCall *call)
{
    bool plain = call->operation == FUTEX_WAIT || call->operation == FUTEX_WAIT_BITSET;
    return call->address && (call->expected || !plain);
}

bool futex_may_be_lock(const FutexCall *call)
{
    uint32_t low_bits = call->expected % (1 << MUTEX_CEILING_SHIFT);
    return call->operation == FUTEX_LOCK_PI || call->operation == FUTEX_LOCK_PI2 ||
           call->expected & FUTEX_WAITERS ||
           (low_bits | RWLOCK_WRITE_PHASE) == (RWLOCK_FUTEX_USED | RWLOCK_WRITE_PHASE);
}

LockLayout lock_layout_decode(const FutexCall *call)
{
    LockLayout lock;
    if (decode_inheriting(call, &lock) ||
        (call->in_libc && (decode_musl_join(call, &lock) || decode_glibc_mutex(call, &lock) ||
                           decode_glibc_join(call, &lock) || decode_glibc_rwlock(call, &lock) ||
                           decode_musl_mutex(call, &lock))))
        return lock;
    return (LockLayout){.kind = LAYOUT_UNKNOWN};
}
