/* The one table of system calls: what a thread that is blocked in each one waits for, and how each
 * takes a stop. A call with no entry is restarted if a stop fails it, and then left to finish. */
#pragma once

#include "arch/arch.h"

#include <sys/syscall.h>

/* Newer than the headers of Linux 4.18, and the same on every CPU. */
#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif
#ifndef SYS_futex_wait
#define SYS_futex_wait 455
#endif

typedef enum {
    CALL_ON_DESCRIPTOR = 1 << 0,    /* the first argument is a descriptor */
    CALL_SURVIVES_STOP = 1 << 1,    /* Linux resumes its wait, timeout and all */
    CALL_SURVIVES_ON_PIPE = 1 << 2, /* the same, unless it is a socket or terminal with a timeout */
    CALL_RESUMES_AS_OTHER = 1 << 3, /* with a timeout, Linux resumes it as restart_syscall */
    CALL_LOSES_NO_WORK = 1 << 4,    /* starting over undoes nothing, so it need not be followed */
    CALL_NEVER_RESTART = 1 << 5,    /* it has had its effect even when it fails */
    CALL_FAILS_AT_TIMEOUT = 1 << 6, /* it looks for signals before it sees that its time is up */
    CALL_COUNTED_AS_WRITE = 1 << 7, /* its end adds to syscw in /proc's io */
    CALL_POLLS = 1 << 8,            /* its first arguments are pollfds and their count */
    CALL_AT_OFFSET = 1 << 9,        /* the fourth argument is a position in the file, or -1 */
    CALL_ON_SOCKET = 1 << 10,       /* the argument after its size holds MSG_ flags */
} CallTraits;

typedef enum {
    FORM_OTHER, /* which may still work on a descriptor */
    FORM_READ,
    FORM_WRITE,
    FORM_ACCEPT,
    FORM_CONNECT,
    FORM_SPLICE, /* from one descriptor to another */
    FORM_SYNC,
    FORM_PATH,    /* the first argument is a path */
    FORM_PATH_AT, /* a directory's descriptor, and a path */
    FORM_POLL,
    FORM_SELECT,
    FORM_EPOLL,
    FORM_FUTEX,
    FORM_FUTEX2,
    FORM_FUTEX_VECTOR,
    FORM_SEMOP,
    FORM_FLOCK,
    FORM_FCNTL,
    FORM_WAIT4,
    FORM_WAITID,
    FORM_VFORK,
    FORM_SLEEP,
    FORM_SIGNAL,
    FORM_EVENTS, /* from a queue that /proc does not describe */
    FORM_COUNT,
} CallForm;

typedef enum {
    LIMIT_NONE,
    LIMIT_IN_MS,   /* none if negative */
    LIMIT_POINTER, /* none if NULL */
} LimitForm;

/* How a transfer states its size, in the argument `size_argument`. */
typedef enum {
    SIZE_NONE,
    SIZE_OF_BUFFER,   /* in bytes, of the buffer in the argument before */
    SIZE_OF_VECTOR,   /* the count of the iovecs in the argument before */
    SIZE_IN_MESSAGE,  /* a msghdr */
    SIZE_OF_MESSAGES, /* the count of the mmsghdrs in the argument before */
    SIZE_OF_COPY,     /* in bytes, between two descriptors whose positions the kernel moves */
    SIZE_OF_REQUESTS, /* how many it submits before it waits */
} SizeForm;

typedef struct {
    const char *name;
    CallForm form;
    unsigned traits; /* of CallTraits */
    LimitForm limit;
    int limit_argument;
    SizeForm size_form;
    int size_argument;
} SyscallInfo;

const SyscallInfo *syscall_info(int number);
bool call_has_timeout(const Syscall *call);

static inline bool syscall_has(const Syscall *call, unsigned traits)
{
    return syscall_info(call->number)->traits & traits;
}
