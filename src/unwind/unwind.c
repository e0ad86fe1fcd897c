#include "unwind/unwind.h"

#include "unwind/other_stack.h"
#include "unwind/recover.h"

enum {
    MAX_CODE_READS = 256 /* of the live process, in one walk */
};

struct Unwinder {
    GeneratedCode *generated;
};

Unwinder *unwinder_new(void)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    unwinder->generated = generated_code_new();
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    generated_code_free(unwinder->generated);
    g_free(unwinder);
}

static uint64_t address_of(const Frame *frame)
{
    if (frame->is_vague)
        return frame->spot.row->start + frame->spot.code->bias;
    return frame->registers.value[REGISTER_PC] - frame->behind;
}

void unwind_with_runtime(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot,
                         const RuntimeStepper *runtime, Walk *walk)
{
    Walker walker = {
        .space = space,
        .generated = unwinder->generated,
        .reads_left = MAX_CODE_READS,
        .runtime = runtime,
        .stack = {.snapshot = snapshot},
    };
    Frame frame = frame_of_leaf(&walker);
    Step step = STEP_DONE;
    uint64_t missed = 0;
    for (walk->depth = 0; step == STEP_DONE && walk->depth < MAX_FRAMES; walk->depth++) {
        walk->addresses[walk->depth] = address_of(&frame);
        walk->sps[walk->depth] = frame_sp(&frame);
        walk->fps[walk->depth] =
            registers_know(&frame.registers, REGISTER_FP) ? frame.registers.value[REGISTER_FP] : 0;
        walker.index = walk->depth;
        walker.stack.out_of_copy = false;
        walker.stack.first_missed = 0;
        step = frame_step(&walker, &frame);
        missed = walker.stack.first_missed;
        walker.in_trial = true;
        if (step == STEP_NEEDS_FP || step == STEP_NEEDS_LINK || step == STEP_NO_RULES)
            step = recover_step(&walker, &frame, step);
        walker.in_trial = false;
    }
    bool is_stuck = step != STEP_OUTERMOST && step != STEP_DONE;
    walk->link = is_stuck ? find_link_to_other_stack(&walker, &frame, missed) : (StackLink){0};
    if (step == STEP_OUTERMOST) {
        walk->addresses[walk->depth - 1] = address_of(&frame);
        walk->end = WALK_WHOLE;
    } else {
        walk->end = is_stuck && !walk->link.pc && walker.stack.out_of_copy ? WALK_OUT_OF_COPY
                                                                           : WALK_TRUNCATED;
    }
}

void walk_improve_plan(Walk *walk, const Snapshot *snapshot, CopyPlan *plan)
{
    if (walk->end == WALK_WHOLE && walk->depth)
        thread_start_learn(&plan->start, &snapshot->parts[0], walk->sps[walk->depth - 1],
                           walk->addresses[walk->depth - 1] + 1);
    if (walk->end == WALK_OUT_OF_COPY)
        copy_plan_widen(plan, snapshot->parts[0].size);
    if (walk->end == WALK_TRUNCATED && walk->link.pc && stack_links_add(&plan->links, walk->link))
        plan->version++;
    else if (walk->end != WALK_TRUNCATED || stack_links_are_full(&plan->links))
        walk->link = (StackLink){0};
}

void unwind_snapshot(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot, Walk *walk)
{
    unwind_with_runtime(unwinder, space, snapshot, NULL, walk);
}
