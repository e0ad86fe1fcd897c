/* From registers and stack memory to return addresses. A walk is never wrong: what it cannot
 * prove, it leaves out, and says so. An unwinder belongs to one thread. */
#pragma once

#include "capture/copy_plan.h"
#include "elf/address_space.h"

typedef enum {
    WALK_WHOLE,       /* it reached the start of the thread or coroutine */
    WALK_TRUNCATED,   /* it could go no further, or reached MAX_FRAMES */
    WALK_OUT_OF_COPY, /* truncated for want of memory beyond the end of the snapshot */
} WalkEnd;

typedef struct {
    WalkEnd end;
    StackLink link; /* where it was truncated for want of another stack */
    size_t depth;
    /* Leaf first. Each lies within the instruction in progress: a caller's is its return
     * address less one. Where only a caller's function is known, it is the start of that. */
    uint64_t addresses[MAX_FRAMES];
    /* Each frame's SP and FP while it is at that address; 0 if unknown. On one stack, a frame's
     * variables lie between its SP and the next frame's. */
    uint64_t sps[MAX_FRAMES], fps[MAX_FRAMES];
} Walk;

typedef enum {
    RUNTIME_STEP_DECLINED, /* the frame is not the runtime's, so the native rules apply */
    RUNTIME_STEP_DONE,
    RUNTIME_STEP_OUTERMOST,
    RUNTIME_STEP_STUCK,
    RUNTIME_STEP_OUT_OF_COPY,
} RuntimeStep;

typedef struct {
    const Registers *registers; /* SP and PC are always known */
    bool behind;                /* PC is just past the instruction in progress, as after a call */
    bool is_trial;              /* a search is only trying a guess, so keep no note of the frame */
    size_t index;               /* otherwise, its place in the Walk */
} OfferedFrame;

/* Steps through frames that only a runtime understands. It is offered every frame first. */
typedef struct {
    /* `caller` starts with no register known. RUNTIME_STEP_DONE needs its SP and its PC, which is
     * a return address; the walk checks both as it does its own. */
    RuntimeStep (*step)(void *context, const OfferedFrame *frame, Registers *caller);
    void *context;
} RuntimeStepper;

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(void);
void unwinder_free(Unwinder *unwinder);

void unwind_snapshot(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot, Walk *walk);
/* `runtime` may be NULL. */
void unwind_with_runtime(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot,
                         const RuntimeStepper *runtime, Walk *walk);

/* Has later samples copy what this one lacked. Drops a link that the plan has no room for. */
void walk_improve_plan(Walk *walk, const Snapshot *snapshot, CopyPlan *plan);

/* Where the unwind entry that covers a link-time address starts; false if none does. */
bool unwind_function_start(Module *module, uint64_t address, uint64_t *start);
