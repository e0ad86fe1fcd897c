/* A language runtime that wcprof reads from outside. Each kind is one folder behind this interface.
 * All of it runs on the main thread, in a bounded time, and trusts nothing that it reads. What must
 * be read at the instant of a sample is copied by the sampler: see copy_plan.h. */
#pragma once

#include "runtimes/frames.h"
#include "runtimes/host.h"
#include "runtimes/runtime_wait.h"

typedef struct RuntimeKind RuntimeKind;

/* The first member of each kind's own state. */
typedef struct {
    const RuntimeKind *kind;
} Runtime;

typedef struct {
    pid_t tid;
    const Snapshot *snapshot;
} RuntimeSample;

/* Only `open` and `free` are required. Those that take a thread's id tell of its last sample. */
struct RuntimeKind {
    /* NULL if the process does not run this runtime. Asked again whenever its code changes. */
    Runtime *(*open)(const RuntimeHost *host);
    void (*free)(Runtime *runtime);

    /* Takes the place of unwind_snapshot, to step through frames that have no unwind tables. */
    void (*unwind)(Runtime *runtime, const RuntimeSample *sample, Unwinder *unwinder, Walk *walk);
    /* Adds every frame to `stack`, which comes empty and as whole as the walk. Its strings need
     * last only until the runtime is next called. Returns false to have the walk used as it is. */
    bool (*name_frames)(Runtime *runtime, const RuntimeSample *sample, const Walk *walk,
                        MixedStack *stack);

    /* Asked after each of the thread's samples, so it must be cheap. NULL keeps the kernel's name.
     * The string lasts until the runtime is next called. */
    const char *(*thread_name)(Runtime *runtime, pid_t tid, const char *kernel_name);
    /* Recordings ask at each new wait, and need only its kind and name. With `in_depth` the caller
     * can afford live reads, and wants the holder as it is now. */
    RuntimeWait (*explain_wait)(Runtime *runtime, pid_t tid, const Syscall *call, bool in_depth);
    void (*forget_thread)(Runtime *runtime, pid_t tid);
};

/* NULL if no kind recognises the process. */
Runtime *runtime_open(const RuntimeHost *host);

/* These take NULL for a process that has no runtime. */
void runtime_free(Runtime *runtime);
const char *runtime_thread_name(Runtime *runtime, pid_t tid, const char *kernel_name);
RuntimeWait runtime_explain_wait(Runtime *runtime, pid_t tid, const Syscall *call, bool in_depth);
void runtime_forget_thread(Runtime *runtime, pid_t tid);
