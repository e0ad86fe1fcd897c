/* Recognises the locks of glibc and musl by the memory around a futex word. That needs no symbols.
 * Every field must fit, so that other data is not taken for a lock. */
#pragma once

#include "arch/arch.h"

#include <sys/types.h>

enum {
    WORDS_BEFORE_FUTEX = 3,
    WORDS_AROUND_FUTEX = 16,
    /* The stretch of glibc's record of a thread, around the word on which it is joined. */
    JOIN_BYTES_BEFORE = 1024,
    JOIN_BYTES = JOIN_BYTES_BEFORE + 32,
};

typedef struct {
    uint64_t address;  /* 0 if the call is no wait on one futex */
    int operation;     /* without its flags */
    uint32_t expected; /* the value that the thread went to sleep on */
    bool timed, private;

    const uint32_t *word;      /* within WORDS_AROUND_FUTEX words */
    const uint8_t *join_bytes; /* JOIN_BYTES of them, or NULL */
    bool in_libc;              /* the C library may have made the call */
    bool joins;                /* the stack shows a join */
} FutexCall;

/* Fills in what the arguments of futex or futex_wait tell. */
FutexCall futex_call_from(const Syscall *call);
/* No lock or join waits for 0, and most idle threads do. */
bool futex_may_have_owner(const FutexCall *call);
/* Whether some lock that records its owner is waited for in this way. */
bool futex_may_be_lock(const FutexCall *call);

typedef enum {
    LAYOUT_UNKNOWN,
    LAYOUT_MUTEX,
    LAYOUT_RWLOCK,
    LAYOUT_JOIN,
} LayoutKind;

typedef struct {
    LayoutKind kind;
    pid_t owner;      /* in the owner's PID namespace; 0 if none is recorded */
    unsigned offset;  /* of the futex word within the lock */
    unsigned readers; /* that hold a rwlock */
} LockLayout;

LockLayout lock_layout_decode(const FutexCall *call);
