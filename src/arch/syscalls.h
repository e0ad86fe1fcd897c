/* How each system call takes being interrupted. This one table decides whom the sampler may stop,
 * and what it repairs. A call with no entry is restarted if a stop makes it fail. */
#pragma once

#include "arch/arch.h"

typedef enum {
    CALL_ON_DESCRIPTOR = 1 << 0,    /* the first argument is a descriptor */
    CALL_SURVIVES_STOP = 1 << 1,    /* Linux resumes its wait, timeout and all */
    CALL_SURVIVES_ON_PIPE = 1 << 2, /* the same, unless it is a socket or terminal with a timeout */
    CALL_NEVER_RESTART = 1 << 3,    /* it has had its effect even when it fails */
    CALL_FAILS_AT_TIMEOUT = 1 << 4, /* it looks for signals before it sees that its time is up */
    CALL_REPEATABLE = 1 << 5,       /* a stop shortens it, and starting over does no harm */
    CALL_REPEATABLE_ON_DEVICE = 1 << 6, /* the same, on /dev/zero and its kin */
    CALL_CUT_BY_STOP = 1 << 7,          /* on a blocking stream, a stop shortens it for good */
    CALL_CUT_WITH_WAITALL = 1 << 8, /* the same, with MSG_WAITALL in the argument after the size */
    CALL_COUNTED_AS_WRITE = 1 << 9, /* its end adds to syscw in /proc's io */
    CALL_POLLS = 1 << 10,           /* its first arguments are pollfds and their count */
} CallTraits;

/* How a transfer states its size. */
typedef enum {
    SIZE_NONE,
    SIZE_IN_BYTES,
    SIZE_IN_VECTOR,  /* the count of the iovecs in the argument before */
    SIZE_IN_MESSAGE, /* a msghdr */
} SizeForm;

typedef struct {
    unsigned traits; /* of CallTraits */
    SizeForm size_form;
    int size_argument;
} SyscallInfo;

const SyscallInfo *syscall_info(int number);

static inline bool syscall_has(const Syscall *call, unsigned traits)
{
    return syscall_info(call->number)->traits & traits;
}
