/* The goroutines of a process, read while it runs. One that keeps moving gets no stack. */
#pragma once

#include "runtimes/runtime.h"

typedef enum {
    GOROUTINE_PARKED,
    GOROUTINE_RUNNABLE,
    GOROUTINE_ON_THREAD, /* it runs, or is in a system call or in C */
} GoroutineState;

/* What goroutines share if they have the same stack, reason and go statement. */
typedef struct {
    GoroutineState state;
    const char *reason;  /* in Go's words, such as "chan receive"; any bytes */
    uint64_t created_at; /* within the go statement; 0 for the main goroutine */
    uint64_t entry;      /* of its first function */
    size_t lock_frame;   /* the frame that waits for a sync lock; 0 if there is none */
    bool is_system;      /* the runtime's own, which Go's stack dumps leave out too */
    bool is_whole;
    unsigned index, count; /* its number among the last look's places, and its goroutines */
    size_t depth;
    uint64_t addresses[]; /* as in a Walk */
} GoroutinePlace;

typedef struct {
    const GoroutinePlace *place; /* NULL for an entry that is not in use */
    uint64_t id;
    uint64_t lock;    /* an address in the sync.Mutex or sync.RWMutex that it waits for, or 0 */
    int64_t seen_ns;  /* when the look began that first saw it in this very wait */
    int64_t since_ns; /* the same, or when a garbage collection first saw it there, if earlier */
    pid_t thread;     /* that it is on, in the process's PID namespace; or 0 */
} Goroutine;

/* Valid until the next look. A goroutine keeps its index from one look to the next. */
typedef struct {
    const Goroutine *all;
    size_t count, place_count;
    int64_t began_ns;
} Goroutines;

/* Whether this is a Go program whose goroutines can be read. It takes NULL. */
bool runtime_has_goroutines(Runtime *runtime);
Goroutines goroutines_look(Runtime *runtime);
/* The place's frames, for call_path_from_stack. */
void goroutine_place_stack(const GoroutinePlace *place, MixedStack *stack);
