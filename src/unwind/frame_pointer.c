#include "unwind/frame_pointer.h"

enum {
    MAX_FRAME_SIZE = 256 << 10,
};

static const GeneratedRow *read_code(Walker *walker, const Frame *frame)
{
    return generated_row_at(walker->generated, address_space_image(walker->space), frame->spot.code,
                            frame->registers.value[REGISTER_PC], frame->behind,
                            &walker->reads_left);
}

static bool step_by(Walker *walker, Frame *frame, RuleSet rules)
{
    return rules.count && frame_apply_rules(walker, frame, &rules) == STEP_DONE;
}

static bool has_plausible_fp(const Frame *frame)
{
    uint64_t fp = frame->registers.value[REGISTER_FP];
    return registers_know(&frame->registers, REGISTER_FP) && fp % 8 == 0 &&
           fp - frame_sp(frame) <= MAX_FRAME_SIZE;
}

/* If a function keeps no frame pointer, FP is still that of one further out, and a step by it would
 * skip frames. They leave a return address between SP and FP, as earlier calls may have too. */
static bool may_skip_frames(Walker *walker, const Frame *frame)
{
    uint64_t word;
    Spot spot;
    for (uint64_t slot = frame_sp(frame); slot < frame->registers.value[REGISTER_FP]; slot += 8)
        if (!stack_read(&walker->stack, slot, &word) || find_return_spot(walker, word, &spot))
            return true;
    return false;
}

static bool follow_clear_fp(Walker *walker, Frame *frame)
{
    return has_plausible_fp(frame) && !may_skip_frames(walker, frame) &&
           step_by(walker, frame, rule_set_by_frame_pointer());
}

/* Code that has made no frame has its return address on top, and its caller's FP. The handlers of
 * V8's interpreter are like that, and end in jumps that cannot be followed. */
static bool leave_frameless_code(Walker *walker, Frame *frame)
{
    if (frame->behind || !has_plausible_fp(frame) ||
        frame->registers.value[REGISTER_FP] == frame_sp(frame))
        return false;
    Frame caller = *frame;
    if (!step_by(walker, &caller, rule_set_returning(REGISTER_SP, 0, register_bit(REGISTER_FP))) ||
        (!caller.spot.row && !read_code(walker, &caller)->after_call))
        return false;
    *frame = caller;
    return true;
}

/* The snapshot's few instructions show a prologue or an epilogue. */
static bool leave_edge(Walker *walker, Frame *frame)
{
    const Snapshot *leaf = walker->stack.snapshot;
    Code code = {leaf->registers.value[REGISTER_PC], sizeof leaf->code, leaf->code};
    RuleSet rules;
    return frame_sp(frame) == leaf->registers.value[REGISTER_SP] &&
           arch_edge_rules(&code, code.address, &rules) && step_by(walker, frame, rules);
}

/* Erlang begins a stack with a null FP, and with a return address that no call has pushed. */
static bool begins_coroutine(const Frame *frame, const GeneratedRow *row)
{
    return frame->behind && row->is_read && !row->after_call &&
           registers_know(&frame->registers, REGISTER_FP) && !frame->registers.value[REGISTER_FP];
}

static Step step_in_generated_code(Walker *walker, Frame *frame)
{
    if (leave_edge(walker, frame) || follow_clear_fp(walker, frame))
        return STEP_DONE;
    GeneratedRow row = *read_code(walker, frame);
    if (!walker->in_trial && begins_coroutine(frame, &row)) {
        frame->behind = false;
        return STEP_OUTERMOST;
    }
    if (step_by(walker, frame, row.rules))
        return STEP_DONE;
    if (!row.uses_fp && row.is_read && leave_frameless_code(walker, frame))
        return STEP_DONE;
    if (row.uses_fp && has_plausible_fp(frame) &&
        step_by(walker, frame, rule_set_by_frame_pointer()))
        return STEP_DONE;
    return STEP_NO_RULES;
}

Step frame_step_without_table(Walker *walker, Frame *frame)
{
    /* With a link register, neither FP nor a word on the stack tells where a frame ends. */
    if (LINK_REGISTERS)
        return !frame->spot.row && step_by(walker, frame, read_code(walker, frame)->rules)
                   ? STEP_DONE
                   : STEP_STUCK;
    if (!frame->spot.row)
        return step_in_generated_code(walker, frame);
    return leave_frameless_code(walker, frame) || follow_clear_fp(walker, frame) ? STEP_DONE
                                                                                 : STEP_NO_RULES;
}
