/* What the names in a stack tell. Every `path` may be NULL. */
#pragma once

#include "diagnose/wait.h"
#include "timeline/call_path.h"

typedef enum {
    CALLER_PROGRAM, /* also through syscall(), as runtimes with locks of their own do */
    CALLER_LIBC,
    CALLER_UNKNOWN, /* a static program without symbols */
} Caller;

/* Who made the system call. */
Caller stack_caller(const CallPath *path);
/* The kind of futex wait that the innermost functions are known for, else WAIT_FUTEX. */
WaitKind stack_futex_kind(const CallPath *path);
/* Whether it is inside send, recv or their kin. */
bool stack_sends_or_receives(const CallPath *path);
/* The innermost frame that is the program's own, not a system library's. False if none has a name.
 */
bool stack_own_frame(const CallPath *path, SourceFrame *frame);
