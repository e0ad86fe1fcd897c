/* What to copy with each sample of one program. The reader of samples learns that, and writes it
 * here; the sampler reads it. Counted by reference, and shared by their two threads. */
#pragma once

#include "capture/stack_links.h"
#include "capture/thread_start.h"

#include <glib.h>
#include <stdatomic.h>
#include <sys/types.h>

enum {
    MAX_STACK_SIZE = 8 << 20,
    MAX_RUNTIME_COPY_SIZE = 1 << 20,
};

/* The copier's own notes on a thread, kept between its samples. All zeros at first. */
typedef struct {
    uint64_t words[8];
} RuntimeHint;

/* A thread that is blocked or stopped, with its stack already copied. */
typedef struct {
    int memory_fd; /* the process's /proc/PID/mem */
    pid_t tid;
    uint64_t thread_pointer; /* 0 if unknown */
    RuntimeHint *hint;
    const Snapshot *snapshot;
} CopySource;

/* Copies what a runtime keeps outside the stack. It is plain data, so another process can run it.
 * Its functions take a bounded time, and neither allocate nor lock. */
typedef struct {
    /* Returns how many bytes it put in `out`, which has room for MAX_RUNTIME_COPY_SIZE. */
    size_t (*copy)(const void *layout, const CopySource *source, uint8_t *out);
    /* Whether this snapshot, of a thread that was not stopped, is of no use without a copy. */
    bool (*needs_stop)(const void *layout, const Snapshot *snapshot);
    /* Optional, to follow a lock from tick to tick. The first is asked once of a blocked thread,
     * and returns 0 if it waits for none of the runtime's. The second returns the holder's id in
     * the target's PID namespace, or 0; it is given the hint of one thread that still waits. */
    uint64_t (*awaited_lock)(const void *layout, const CopySource *source, const Syscall *call);
    pid_t (*lock_holder)(const void *layout, int memory_fd, uint64_t lock, const RuntimeHint *hint);
    bool reads_live;          /* its samples can be read only while the process lives */
    bool has_no_signal_stack; /* though it catches SIGSEGV */
    _Alignas(8) uint8_t layout[1024];
} RuntimeCopier;

typedef struct {
    /* How much is copied of a stack whose top is unknown, such as a coroutine's. */
    _Atomic size_t window;
    StackLinks links;
    ThreadStart start;
    RuntimeCopier *_Atomic copier; /* or NULL */
    _Atomic bool names_threads;    /* a runtime does, so the kernel's names say nothing */
    _Atomic unsigned version;      /* counts changes, after which blocked stacks are copied anew */
} CopyPlan;

CopyPlan *copy_plan_new(void);
CopyPlan *copy_plan_ref(CopyPlan *plan);
void copy_plan_unref(CopyPlan *plan);

/* For when a walk has run out of a copy of this size. */
void copy_plan_widen(CopyPlan *plan, size_t copied);
/* At most once for a plan. */
void copy_plan_set_copier(CopyPlan *plan, const RuntimeCopier *copier);
