#include "unwind/frame.h"

#include "unwind/sections.h"

enum {
    /* A caller that seems to lie less than this below its callee is a loop, not another stack. */
    NEARBY = 16 << 10,
    MAX_GENERATED_FRAME_SIZE = 256 << 10,
};

static Spot find_spot(Walker *walker, uint64_t pc, bool behind)
{
    const CodeRange *code = walker->last_code;
    if (!code || pc - behind - code->start >= code->end - code->start)
        code = address_space_find_code(walker->space, pc - behind);
    if (!code)
        return (Spot){0};
    walker->last_code = code;
    bool has_file = code->module && module_file(code->module);
    return (Spot){code, has_file ? row_at(code->module, pc - code->bias, behind) : NULL};
}

bool find_return_spot(Walker *walker, uint64_t address, Spot *spot)
{
    *spot = find_spot(walker, address, true);
    const Row *row = spot->row;
    return row ? row->after_call || row->planted || row->kind == ROW_OUTERMOST : spot->code != NULL;
}

Frame frame_of_leaf(Walker *walker)
{
    const Snapshot *snapshot = walker->stack.snapshot;
    Frame frame = {.registers = snapshot->registers, .behind = snapshot->in_syscall};
    uint64_t pc = frame.registers.value[REGISTER_PC];
    const CodeRange *code = address_space_find_code(walker->space, pc);
    if (code && code->module)
        rows_trim(code->module);
    frame.spot = find_spot(walker, pc, frame.behind);
    /* A thread that returns from execve is still in that call, but no longer behind it. */
    if (frame.behind && (!frame.spot.code || (frame.spot.row && !frame.spot.row->after_syscall))) {
        frame.behind = false;
        frame.spot = find_spot(walker, pc, false);
    }
    return frame;
}

/* Checks a caller's SP and PC, and if they pass, moves the frame there. */
static Step enter_caller(Walker *walker, Frame *frame, uint64_t sp, uint64_t pc)
{
    Spot spot;
    bool interrupted = frame->spot.row && frame->spot.row->interrupted;
    if (interrupted) {
        spot = find_spot(walker, pc, false);
        if (!spot.code)
            return STEP_DISPROVED;
    } else {
        /* vfork has taken its return address off the stack, so there SP stays. */
        bool sinks = frame_sp(frame) - sp < NEARBY &&
                     (frame_sp(frame) != sp || pc == frame->registers.value[REGISTER_PC]);
        if (sinks || !find_return_spot(walker, pc, &spot))
            return STEP_DISPROVED;
    }
    frame->spot = spot;
    frame->behind = !interrupted && !(spot.row && spot.row->planted);
    frame->registers.value[REGISTER_SP] = sp;
    frame->registers.value[REGISTER_PC] = pc;
    return STEP_DONE;
}

/* `restored` holds the registers that change; of the saved ones, those in `kept` stay known. */
static Step restore(Walker *walker, Frame *frame, const Registers *restored, RegisterMask kept)
{
    if (!registers_know(restored, REGISTER_SP) || !registers_know(restored, REGISTER_PC))
        return walker->stack.out_of_copy ? STEP_STUCK : STEP_DISPROVED;
    Step step =
        enter_caller(walker, frame, restored->value[REGISTER_SP], restored->value[REGISTER_PC]);
    if (step != STEP_DONE)
        return step;
    /* No compiler counts on a scratch register across a call. Where an entry does, as in OpenSSL's
     * assembly, its author knew that the callee leaves it alone. */
    frame->registers.known &= kept | ~CALLEE_SAVED_REGISTERS;
    for (RegisterMask left = restored->known; left; left &= left - 1)
        registers_set(&frame->registers, __builtin_ctzll(left),
                      restored->value[__builtin_ctzll(left)]);
    return step;
}

static Step step_without(RegisterMask missing)
{
    return missing >> REGISTER_FP & 1 ? STEP_NEEDS_FP : STEP_STUCK;
}

static Step step_by_rules(Walker *walker, Frame *frame, const Rule *rules, size_t count,
                          RegisterMask kept)
{
    Registers restored;
    restored.known = 0;
    for (const Rule *rule = rules; rule < rules + count; rule++) {
        if (!registers_know(&frame->registers, rule->base)) {
            if (rule->target == REGISTER_SP || rule->target == REGISTER_PC)
                return step_without(register_bit(rule->base));
            continue;
        }
        uint64_t value = frame->registers.value[rule->base] + rule->offset;
        if (!rule->load || stack_read(&walker->stack, value, &value))
            registers_set(&restored, rule->target, value);
        else if (frame->spot.row) /* a copy may lack the red zone, where popped slots lie */
            kept |= row_restored(frame->spot.row, frame->spot.code->module) &
                    register_bit(rule->target);
    }
    return restore(walker, frame, &restored, kept);
}

static Step step_by_program(Walker *walker, Frame *frame)
{
    const Row *row = frame->spot.row;
    Registers restored = {0};
    RegisterMask missing =
        cfi_program_run(row->program, &walker->stack, &frame->registers, &restored);
    if (missing)
        return step_without(missing);
    /* GCC's entry for a realigned stack goes on saying that registers are saved near FP. */
    RegisterMask kept =
        row_restored(frame->spot.row, frame->spot.code->module) & frame->registers.known;
    restored.known &= ~kept;
    return restore(walker, frame, &restored, kept | row->program->kept);
}

static Step step_by_set(Walker *walker, Frame *frame, RuleSet set)
{
    return step_by_rules(walker, frame, set.rules, set.count, set.kept);
}

Step frame_return_through(Walker *walker, Frame *frame, uint64_t slot)
{
    return step_by_set(walker, frame, rule_set_returning(REGISTER_SP, slot - frame_sp(frame), 0));
}

static bool is_promised_fp(Walker *walker, const Frame *frame)
{
    return !frame->spot.code->module && address_space_image(walker->space)->jit_keeps_fp;
}

/* If a function keeps no frame pointer, FP is still that of one further out, and a step by it
 * would skip frames. They leave a return address between SP and FP. In generated code, whose
 * calls we cannot see, it counts only together with the copy of FP that goes with it.
 * A JVM's frames hold many such leftovers, so its word is taken if it gave it. */
static bool fp_skips_frames(Walker *walker, const Frame *frame)
{
    if (is_promised_fp(walker, frame))
        return false;
    uint64_t fp = frame->registers.value[REGISTER_FP], word, below = 0;
    Spot spot;
    for (uint64_t slot = frame_sp(frame); slot < fp; slot += 8, below = word) {
        if (!stack_read(&walker->stack, slot, &word))
            return true;
        if (frame->spot.code->module ? find_return_spot(walker, word, &spot) && spot.row
                                     : below == fp && find_return_spot(walker, word, &spot))
            return true;
    }
    return false;
}

static bool follow_fp(Walker *walker, Frame *frame)
{
    return !fp_skips_frames(walker, frame) &&
           step_by_set(walker, frame, rule_set_by_frame_pointer()) == STEP_DONE;
}

/* Code that has made no frame has its return address on top, and its caller's FP. In code that has
 * made one, such a word is a leftover. A JVM has many, but it aligns the frames that it makes. */
static bool leave_frameless_code(Walker *walker, Frame *frame)
{
    uint64_t sp = frame_sp(frame);
    if (frame->behind || frame->registers.value[REGISTER_FP] == sp ||
        (sp % 16 == 0 && is_promised_fp(walker, frame)))
        return false;
    Frame caller = *frame;
    RuleSet on_top = rule_set_returning(REGISTER_SP, 0, register_bit(REGISTER_FP));
    if (step_by_set(walker, &caller, on_top) != STEP_DONE)
        return false;
    Frame next = caller;
    if (!caller.spot.row && !follow_fp(walker, &next))
        return false;
    *frame = caller;
    return true;
}

static Step step_by_frame_pointer(Walker *walker, Frame *frame)
{
    uint64_t fp = frame->registers.value[REGISTER_FP];
    if (!registers_know(&frame->registers, REGISTER_FP) || fp % 8 ||
        fp - frame_sp(frame) > MAX_GENERATED_FRAME_SIZE)
        return STEP_NO_RULES;
    return leave_frameless_code(walker, frame) || follow_fp(walker, frame) ? STEP_DONE
                                                                           : STEP_NO_RULES;
}

static Step step_without_rules(Walker *walker, Frame *frame)
{
    const Snapshot *leaf = walker->stack.snapshot;
    Code code = {leaf->registers.value[REGISTER_PC], sizeof leaf->code, leaf->code};
    RuleSet set;
    if (frame_sp(frame) == leaf->registers.value[REGISTER_SP] && !frame->spot.row &&
        arch_edge_rules(&code, &set) && step_by_set(walker, frame, set) == STEP_DONE)
        return STEP_DONE;
    return step_by_frame_pointer(walker, frame);
}

static bool is_new_thread(const Frame *frame)
{
    return frame->spot.row->starts_thread && registers_know(&frame->registers, REGISTER_RESULT) &&
           frame->registers.value[REGISTER_RESULT] == 0;
}

bool is_program_start(Walker *walker, const Spot *spot)
{
    uint64_t program = address_space_image(walker->space)->code_start;
    return spot->code == address_space_find_code(walker->space, program) &&
           spot->row->start == module_entry_point(spot->code->module);
}

static Step step_natively(Walker *walker, Frame *frame)
{
    const Row *row = frame->spot.row;
    if (!row || row->kind == ROW_UNKNOWN)
        return frame->spot.code ? step_without_rules(walker, frame) : STEP_STUCK;
    if (row->kind == ROW_OUTERMOST || is_new_thread(frame))
        return STEP_OUTERMOST;
    if (row->kind == ROW_BROKEN)
        return STEP_STUCK;
    Step step = row->kind == ROW_PROGRAM
                    ? step_by_program(walker, frame)
                    : step_by_rules(walker, frame, row->rules, row->rule_count, row->kept);
    /* A blocked thread does not show what clone returned, but its parent would have a caller.
     * And a program may bring its own _start, with tables that claim one. */
    bool is_start =
        step == STEP_DISPROVED && (row->starts_thread || is_program_start(walker, &frame->spot));
    return is_start ? STEP_OUTERMOST : step;
}

Step frame_step(Walker *walker, Frame *frame)
{
    const RuntimeStepper *runtime = walker->runtime;
    if (!runtime)
        return step_natively(walker, frame);
    OfferedFrame offered = {&frame->registers, frame->behind, walker->in_trial, walker->index};
    Registers caller;
    caller.known = 0;
    switch (runtime->step(runtime->context, &offered, &caller)) {
    case RUNTIME_STEP_DECLINED:
        return step_natively(walker, frame);
    case RUNTIME_STEP_DONE:
        return restore(walker, frame, &caller, 0);
    case RUNTIME_STEP_OUTERMOST:
        return STEP_OUTERMOST;
    case RUNTIME_STEP_OUT_OF_COPY:
        walker->stack.out_of_copy = true;
        return STEP_STUCK;
    default:
        return STEP_STUCK;
    }
}
