/* What the names in a stack tell. Every `path` may be NULL. */
#pragma once

#include "diagnose/wait.h"
#include "procfs/state.h"
#include "timeline/own_frame.h"

typedef enum {
    CALLER_PROGRAM, /* also through syscall(), as runtimes with locks of their own do */
    CALLER_LIBC,
    CALLER_UNKNOWN, /* a static program without symbols */
} Caller;

/* Who made the system call. */
Caller stack_caller(const CallPath *path);
/* Whether the name of one of the innermost functions holds this text. */
bool stack_mentions(const CallPath *path, const char *part);
/* The kind of futex wait that the innermost functions are known for, else WAIT_FUTEX. */
WaitKind stack_futex_kind(const CallPath *path);
/* Whether it waits for a future or at a barrier. */
bool stack_awaits_result(const CallPath *path);
/* Whether it is in malloc or its kin twice, as when a signal handler allocates. */
bool stack_reenters_allocator(const CallPath *path);
/* PostgreSQL waits for its locks just as it waits for work. Returns the kind of lock, or NULL. */
const char *stack_database_wait(const CallPath *path);
/* Whether it is inside send, recv or their kin. */
bool stack_may_send_or_receive(const CallPath *path, RunMode mode);
/* The innermost function of the program's own that does more than take a lock; or NULL. */
const char *stack_lock_user(const CallPath *path);
