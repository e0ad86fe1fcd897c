#include "unwind/unwind.h"

#include "unwind/recover.h"

#include <libunwind-ptrace.h>

struct Unwinder {
    int unused;
};

Unwinder *unwinder_new(void)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    g_free(unwinder);
}

static void walk_stack(G_GNUC_UNUSED Unwinder *unwinder, AddressSpace *space,
                       const Snapshot *snapshot, void *held, const RuntimeStepper *runtime,
                       Walk *walk)
{
    Walker walker = {
        .space = space,
        .runtime = runtime,
        .stack = {.snapshot = snapshot, .held = held, .maps = address_space_maps(space)},
    };
    Frame frame = frame_of_leaf(&walker);
    Step step = STEP_DONE;
    for (walk->depth = 0; step == STEP_DONE && walk->depth < MAX_FRAMES; walk->depth++) {
        walk->addresses[walk->depth] = frame.registers.value[REGISTER_PC] - frame.behind;
        walk->sps[walk->depth] = frame_sp(&frame);
        walk->fps[walk->depth] =
            registers_know(&frame.registers, REGISTER_FP) ? frame.registers.value[REGISTER_FP] : 0;
        walker.index = walk->depth;
        walker.stack.out_of_copy = false;
        step = frame_step(&walker, &frame);
        walker.in_trial = true;
        if (step == STEP_NEEDS_FP || step == STEP_NO_RULES)
            step = recover_step(&walker, &frame, step);
        walker.in_trial = false;
    }
    if (step == STEP_OUTERMOST)
        walk->end = WALK_WHOLE;
    else
        walk->end =
            step != STEP_DONE && walker.stack.out_of_copy ? WALK_OUT_OF_COPY : WALK_TRUNCATED;
}

void unwind_snapshot(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot, Walk *walk)
{
    walk_stack(unwinder, space, snapshot, NULL, NULL, walk);
}

void unwind_with_runtime(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot,
                         const RuntimeStepper *runtime, Walk *walk)
{
    walk_stack(unwinder, space, snapshot, NULL, runtime, walk);
}

void unwind_held_thread(Unwinder *unwinder, AddressSpace *space, pid_t tid, const Snapshot *top,
                        Walk *walk)
{
    Snapshot registers = {.registers = top->registers, .in_syscall = top->in_syscall};
    void *held = _UPT_create(tid);
    uint64_t pc = top->registers.value[REGISTER_PC], word;
    const CodeRange *code = address_space_find_code(space, pc);
    for (size_t at = 0; code && !code->module && at < sizeof registers.code; at += sizeof word)
        if (_UPT_access_mem(NULL, pc + at, &word, false, held) == 0)
            memcpy(registers.code + at, &word, sizeof word);
    walk_stack(unwinder, space, &registers, held, NULL, walk);
    _UPT_destroy(held);
}
