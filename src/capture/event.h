/* What the sampler tells the main thread. Events state changes: a thread that is not mentioned in
 * a tick is as it was. Pointers in an event are valid until the event is consumed. */
#pragma once

#include "base/clock.h"
#include "capture/copy_plan.h"
#include "capture/ptrace/walk.h"
#include "procfs/image.h"
#include "procfs/maps.h"
#include "procfs/proc.h"

typedef enum {
    EVENT_CLOCK, /* the events that follow hold from this time on */
    EVENT_TICK_END,
    EVENT_END,     /* sampling is over, at this time */
    EVENT_PROCESS, /* it came, or was renamed */
    EVENT_THREAD,  /* the same */
    EVENT_THREAD_EXIT,
    EVENT_PROCESS_EXIT, /* after those of its threads */
    EVENT_EXEC,         /* its one remaining thread has the id of the process */
    EVENT_MAPS,         /* the process's code has changed */
    EVENT_STATE,
    EVENT_STACK,  /* the stack of the last state, and of those before it that await one */
    EVENT_SAMPLE, /* a stack on a CPU, taken since the tick before */
    EVENT_HOLDER, /* of a lock that threads of this process wait for */
    EVENT_CPU_TIME,
    EVENT_METHOD, /* how running threads are sampled, and why */
    EVENT_NOTE,   /* something limits the recording */
} EventKind;

/* Running totals. */
typedef struct {
    int64_t watched_ns; /* since the start, pauses left out */
    int64_t ticks_due, ticks_taken, ticks_late, calls_cut;
} Progress;

typedef struct {
    Progress progress;    /* before this tick, but for watched_ns being its start */
    int64_t unwatched_ns; /* how much of the time before it passed with no tick to stand for it */
    int64_t monotonic_ns; /* when it was sent; 0 if sampling pauses here */
} ClockEvent;

typedef struct {
    bool keeps_stack; /* else a new one is awaited */
    ThreadState state;
    bool is_sampled;     /* it runs, and its stacks come as EVENT_SAMPLE */
    RunMode mode;        /* of a running thread that keeps its stack */
    SyscallStat blocked; /* where it is blocked, if it is and that is known */
    const char *descriptor;
    SchedStat sched;
    int cpu;
} StateEvent;

typedef enum {
    STACK_COPIED,
    STACK_NOT_STOPPED,
    STACK_STARTING, /* it has yet to run, or is in an exec */
    STACK_EXITING,  /* it is past its last instruction */
    STACK_LOST,
} StackForm;

/* Leaf first. */
typedef struct {
    const uint64_t *addresses;
    size_t count;
} KernelCalls;

/* A sample is provisional if a better one of its thread is on its way. */
typedef enum {
    FINAL,
    FINAL_IF_ON_ONE_STACK,
    FINAL_IF_WHOLE,
    PROVISIONAL,
} Finality;

typedef struct {
    StackForm form;
    Snapshot snapshot;
    const HeldWalk *walk;     /* libunwind's, under --stop=all; else NULL */
    const char *kernel_stack; /* the text of /proc's file, or "" */
    RunMode mode;             /* of a thread that ran */
    uint64_t lock;            /* that a blocked thread waits for, or 0 */
    Finality finality;
    /* These are only for EVENT_SAMPLE. */
    KernelCalls kernel_calls;
    int64_t stands_for_ns;
} StackEvent;

typedef struct {
    uint64_t lock;
    pid_t pid, tid;    /* 0 if it has no known holder */
    bool awaits_stack; /* its stack at this tick is its next one, rather than its last */
} HolderEvent;

/* A thread on a CPU is counted only at the scheduler's own ticks, which may be this far apart. */
#define COUNT_LAG_NS (10 * NS_PER_MS)

/* What the scheduler has counted since the thread's last such event. */
typedef struct {
    int64_t on_cpu_ns;
    int64_t woken_ns, preempted_ns; /* in the queue for a CPU, after a wait or in mid-run */
    int64_t throttled_ns;           /* how much of those two a quota caused */
} CpuTime;

typedef struct {
    EventKind kind;
    pid_t pid, tid;
    union {
        ClockEvent clock;
        char name[THREAD_NAME_SIZE];
        struct {
            Image *image;
            Maps *maps;
            CopyPlan *plan; /* new with each image */
        } code;
        StateEvent state;
        StackEvent stack;
        HolderEvent holder;
        CpuTime cpu_time;
        const char *note;
    };
} Event;
