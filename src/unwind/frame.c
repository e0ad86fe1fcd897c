#include "unwind/frame.h"

#include "unwind/frame_pointer.h"
#include "unwind/sections.h"

enum {
    /* A caller that seems to lie less than this below its callee is a loop, not another stack. */
    NEARBY = 16 << 10,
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
    *spot = find_spot(walker, arch_code_address(address), true);
    const Row *row = spot->row;
    return row ? row->after_call || row->planted || row->kind == ROW_OUTERMOST : spot->code != NULL;
}

Reach call_reaches(Walker *walker, const Spot *caller, const Spot *callee)
{
    Row *row = caller->row;
    if (!row || !row->after_call || (callee->row && callee->row->planted))
        return REACH_MAYBE;
    bool same_module = caller->code->module == callee->code->module;
    if (row->call_kind == TARGET_DIRECT)
        return row_calls(row, caller->code->module, same_module ? callee->row : NULL);
    if (callee->row && row_imports(row, caller->code->module, callee->row, callee->code->module))
        return REACH_SURELY;
    /* A program does not call itself through its PLT. A static one does, for its ifuncs,
     * but those have frames of a fixed size. */
    uint64_t program = address_space_image(walker->space)->code_start;
    bool leaves = row->call_kind == TARGET_STUB && same_module &&
                  caller->code == address_space_find_code(walker->space, program);
    return leaves ? REACH_NEVER : REACH_MAYBE;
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
    bool may_follow_call = frame.spot.row ? frame.spot.row->after_syscall : SAMPLES_TELL_CALLS;
    if (frame.behind && (!frame.spot.code || !may_follow_call)) {
        frame.behind = false;
        frame.spot = find_spot(walker, pc, false);
    }
    return frame;
}

/* Checks a caller's SP and PC, and if they pass, moves the frame there. */
static Step enter_caller(Walker *walker, Frame *frame, uint64_t sp, uint64_t pc)
{
    Spot spot;
    pc = arch_code_address(pc);
    bool interrupted = frame->spot.row && frame->spot.row->interrupted;
    if (interrupted) {
        spot = find_spot(walker, pc, false);
        if (!spot.code)
            return STEP_DISPROVED;
    } else {
        /* vfork has taken its return address off the stack, so there SP stays. */
        bool sinks = frame_sp(frame) - sp < NEARBY &&
                     (frame_sp(frame) != sp || pc == frame->registers.value[REGISTER_PC]);
        /* A table's expression may lead to any other stack, such as that of OCaml's next fiber. */
        bool may_switch =
            frame->spot.row && frame->spot.row->kind == ROW_PROGRAM && frame_sp(frame) != sp;
        if ((sinks && !may_switch) || !find_return_spot(walker, pc, &spot))
            return STEP_DISPROVED;
    }
    frame->spot = spot;
    frame->is_vague = false;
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
    frame->registers.known &= kept | ~(RegisterMask)(CALLEE_SAVED_REGISTERS | LINK_REGISTERS);
    for (RegisterMask left = restored->known & ~register_bit(REGISTER_PC); left; left &= left - 1)
        registers_set(&frame->registers, __builtin_ctzll(left),
                      restored->value[__builtin_ctzll(left)]);
    return step;
}

static Step step_without(RegisterMask missing)
{
    if (missing & LINK_REGISTERS)
        return STEP_NEEDS_LINK;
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

Step frame_apply_rules(Walker *walker, Frame *frame, const RuleSet *rules)
{
    return step_by_rules(walker, frame, rules->rules, rules->count, rules->kept);
}

Step frame_return_through(Walker *walker, Frame *frame, uint64_t slot)
{
    RuleSet rules = rule_set_returning(REGISTER_SP, slot - frame_sp(frame), 0);
    return frame_apply_rules(walker, frame, &rules);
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
        return frame->spot.code ? frame_step_without_table(walker, frame) : STEP_STUCK;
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
