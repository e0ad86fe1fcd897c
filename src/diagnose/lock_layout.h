/* Recognises the locks of glibc and musl by the memory around a futex word. That needs no symbols.
 * Every field must fit, so that other data is not taken for a lock. */
#pragma once

#include "diagnose/wait.h"

enum {
    WORDS_BEFORE_FUTEX = 3,
    WORDS_AROUND_FUTEX = 16,
    /* How far glibc's record of a thread, which begins with its own address, lies before its id. */
    GLIBC_THREAD_ID_OFFSET = 0x2d0,
};

typedef struct {
    int operation;     /* without its flags */
    uint32_t expected; /* the value that the thread went to sleep on */
    bool timed;
    const uint32_t *word; /* within WORDS_AROUND_FUTEX words */
    bool in_libc;         /* the C library may have made the call */
    bool joins;           /* the stack or the memory shows a join */
} FutexCall;

typedef struct {
    WaitKind kind;    /* WAIT_FUTEX if it is not recognised */
    pid_t owner;      /* in the owner's PID namespace; 0 if none is recorded */
    unsigned offset;  /* of the futex word within the lock */
    unsigned readers; /* that hold a rwlock */
} LockLayout;

LockLayout lock_layout_decode(const FutexCall *call);
