/* What a thread that is blocked in each system call waits for, and which arguments say more. */
#pragma once

#include "arch/arch.h"

typedef enum {
    FORM_OTHER, /* which may still work on a descriptor */
    FORM_READ,
    FORM_WRITE,
    FORM_ACCEPT,
    FORM_CONNECT,
    FORM_SYNC,
    FORM_PATH,    /* the first argument is a path */
    FORM_PATH_AT, /* a directory's descriptor, and a path */
    FORM_POLL,
    FORM_SELECT,
    FORM_EPOLL,
    FORM_FUTEX,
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

typedef struct {
    CallForm form;
    LimitForm limit;
    int limit_argument;
} CallShape;

const CallShape *call_shape(int number);
bool call_has_timeout(const Syscall *call);

/* After a stop or a signal, a timed wait goes on as restart_syscall, with its arguments as they
 * were. Returns the number of the first call, going by where the kernel waits; else `number`. */
int call_before_restart(const Syscall *call, const char *wchan);
