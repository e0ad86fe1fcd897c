#include "arch/hotspot.h"

#include "arch/code.h"

enum {
    MOST_STEPS = 256,
    MOST_STUB_STEPS = 4096,
    LEAVE = 0xc9,
};

enum {
    RETURN_ADDRESS = 0, /* rax, while arguments and locals are being moved */
    THROWING_PC = 1,    /* rdx, where an exception is passed on */
    RBX = 3,
    R13 = 13,
    CALLER_SP = R13,
    LEAVING_SP = RBX,
    LEAVING_PC = R13,
};

HotspotAbi arch_hotspot_abi(int jdk)
{
    return (HotspotAbi){
        .method = RBX,
        .caller_sp = CALLER_SP,
        .bytecode = R13,
        .java_sp = REGISTER_SP,
        .extra_slots = jdk == 8 ? 1 : 2,
        .thread_offset = 24,
    };
}

static RuleSet returning_at(int64_t offset, bool keeps_fp)
{
    RuleSet rules = rule_set_returning(REGISTER_SP, (int32_t)offset, register_bit(REGISTER_FP));
    if (!keeps_fp)
        rule_set_add(&rules, (Rule){REGISTER_FP, REGISTER_SP, true, (int32_t)offset - 8});
    return rules;
}

static RuleSet frameless(Rule pc, Rule sp)
{
    return (RuleSet){register_bit(REGISTER_FP), 2, {sp, pc}};
}

RuleSet arch_hotspot_full_frame(const HotspotCode *compiled, uint64_t address)
{
    (void)address;
    int32_t size = compiled->frame_size;
    return size ? returning_at(size - 8, false) : returning_at(0, true);
}

static bool is_move(const Instruction *step, int reg, int base)
{
    return step->operation == OP_MOVE && step->reg == reg && step->base == base;
}

/* How far an instruction moves SP; false if that is not a constant. */
static bool add_movement(const Instruction *step, int64_t *moved)
{
    if (step->operation == OP_PUSH || step->operation == OP_POP)
        *moved += step->operation == OP_POP ? 8 : -8;
    else if (is_move(step, REGISTER_SP, REGISTER_SP))
        *moved += step->value;
    else
        return step->operation != OP_LEAVE &&
               (step->reg != REGISTER_SP || step->operation == OP_STORE ||
                step->operation == OP_COMPARE);
    return true;
}

/* Follows the code until the frame is gone, or else to where it must be full. */
RuleSet arch_hotspot_compiled_frame(const HotspotCode *compiled, uint64_t address, bool *is_full)
{
    const Code *code = &compiled->code;
    int64_t moved = 0, fp_stored_at = -1;
    bool leaves = false;
    for (int i = 0; i < MOST_STEPS && !leaves; i++) {
        Instruction step = arch_decode(code, address);
        bool jumps = step.operation == OP_JUMP;
        if (step.operation == OP_INVALID || (jumps && step.target != TARGET_DIRECT) ||
            (step.operation == OP_CALL && compiled->is_recorded(compiled->context, step.next)) ||
            !add_movement(&step, &moved))
            break;
        if (step.operation == OP_STORE && step.reg == REGISTER_FP && step.base == REGISTER_SP &&
            fp_stored_at < 0)
            fp_stored_at = moved + step.value;
        address = jumps ? (uint64_t)step.value : step.next;
        leaves = step.operation == OP_RETURN || address - code->address >= code->size;
    }
    int64_t return_at = moved + (leaves || !compiled->frame_size ? 0 : compiled->frame_size - 8);
    bool keeps_fp = return_at < 8 || fp_stored_at == return_at - 8;
    *is_full = !keeps_fp && return_at >= compiled->frame_size - 8;
    return returning_at(return_at, keeps_fp);
}

/* From the stub's `leave` on, it only drops a few words and returns. */
static bool leave_stub(const Code *code, uint64_t address, int base, int64_t fp_at, RuleSet *rules)
{
    int64_t moved = 8;
    Instruction step = arch_decode(code, address);
    if (is_move(&step, REGISTER_SP, REGISTER_SP)) {
        moved += step.value;
        step = arch_decode(code, step.next);
    }
    *rules = rule_set_returning(base, (int32_t)(fp_at + moved), register_bit(REGISTER_FP));
    if (fp_at >= 0)
        rule_set_add(rules, (Rule){REGISTER_FP, base, true, (int32_t)fp_at});
    return step.operation == OP_RETURN;
}

/* For a stub that saves all registers, which hides FP from a trace, or that passes an exception to
 * its caller. */
static bool follow_stub(const Code *code, uint64_t address, RuleSet *rules)
{
    int64_t moved = 0, fp_at = 0, thrown_at = -1;
    int fp_base = REGISTER_FP;
    for (int i = 0; i < MOST_STUB_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        bool jumps = step.operation == OP_JUMP;
        if (step.operation == OP_LEAVE)
            return leave_stub(code, step.next, fp_base, fp_at, rules);
        if (step.operation == OP_INVALID || step.operation == OP_RETURN)
            return false;
        if (jumps && step.target != TARGET_DIRECT)
            break;
        if (is_move(&step, REGISTER_FP, REGISTER_SP)) {
            fp_base = REGISTER_SP;
            fp_at = moved;
        }
        if (step.operation == OP_POP && step.reg == THROWING_PC)
            thrown_at = moved;
        add_movement(&step, &moved);
        address = jumps ? (uint64_t)step.value : step.next;
    }
    *rules = frameless((Rule){REGISTER_PC, REGISTER_SP, true, (int32_t)thrown_at},
                       (Rule){REGISTER_SP, REGISTER_SP, false, (int32_t)moved});
    return thrown_at >= 0;
}

RuleSet arch_hotspot_stub_frame(const Code *code, uint64_t address, bool behind)
{
    RuleSet rules;
    bool found =
        follow_stub(code, address, &rules) || arch_trace_rules(code, address, behind, &rules);
    return found ? rules : (RuleSet){0};
}

static bool puts_return_address_back(const Instruction *step)
{
    return step->reg == RETURN_ADDRESS &&
           (step->operation == OP_PUSH ||
            (step->operation == OP_STORE && step->base == REGISTER_SP && step->value == 0));
}

static bool takes_return_address(const Instruction *step)
{
    return step->reg == RETURN_ADDRESS &&
           (step->operation == OP_POP ||
            (step->operation == OP_LOAD && step->base == REGISTER_SP && step->value == 0));
}

static const Rule pc_on_top = {REGISTER_PC, REGISTER_SP, true, 0};
static const Rule pc_in_register = {REGISTER_PC, RETURN_ADDRESS, false, 0};
static const Rule sp_in_register = {REGISTER_SP, CALLER_SP, false, 0};

/* An adapter takes the return address off the stack, notes its caller's SP, makes room, and puts
 * the address back. What it has yet to do tells where each of them is. */
RuleSet arch_hotspot_adapter_frame(const HotspotAbi *abi, const Code *code, uint64_t address,
                                   bool behind)
{
    if (behind) /* it has the VM patch its caller, and keeps SP aside meanwhile */
        return rule_set_returning(abi->caller_sp, 0, register_bit(REGISTER_FP));
    const Rule *pc = NULL;
    bool has_noted_sp = true;
    for (int i = 0; i < MOST_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        if (!pc && (takes_return_address(&step) || puts_return_address_back(&step)))
            pc = takes_return_address(&step) ? &pc_on_top : &pc_in_register;
        if (is_move(&step, CALLER_SP, REGISTER_SP) ||
            (step.operation == OP_JUMP && step.target == TARGET_DIRECT))
            has_noted_sp = false;
        if (step.operation == OP_JUMP || step.operation == OP_INVALID)
            break;
        address = step.next;
    }
    Rule sp = {REGISTER_SP, REGISTER_SP, false, pc == &pc_in_register ? 0 : 8};
    return frameless(pc ? *pc : pc_on_top, has_noted_sp ? sp_in_register : sp);
}

RuleSet arch_hotspot_entry_frame(const HotspotAbi *abi, const Code *code, uint64_t address)
{
    (void)abi;
    const Rule *pc = NULL;
    for (int i = 0; i < MOST_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        if (is_move(&step, REGISTER_FP, REGISTER_SP)) {
            Rule above_fp = {REGISTER_PC, REGISTER_SP, true, 8};
            return frameless(i == 0 ? above_fp : pc ? *pc : pc_on_top, sp_in_register);
        }
        if (!pc && (takes_return_address(&step) || puts_return_address_back(&step)))
            pc = takes_return_address(&step) ? &pc_on_top : &pc_in_register;
        if (step.next <= address)
            break;
        address = step.next;
    }
    return (RuleSet){0};
}

RuleSet arch_hotspot_exit_frame(const Code *code, uint64_t address, bool behind)
{
    RuleSet rules;
    if (behind) /* it has thrown, and asks the VM where its caller catches */
        return follow_stub(code, address, &rules) && rules.kept ? rules : (RuleSet){0};
    bool has_just_left =
        address > code->address && code->bytes[address - code->address - 1] == LEAVE;
    return frameless(has_just_left ? pc_on_top : (Rule){REGISTER_PC, LEAVING_PC, false, 0},
                     (Rule){REGISTER_SP, LEAVING_SP, false, 0});
}

/* `test [reg], eax` */
bool arch_hotspot_is_poll(const Code *code, uint64_t address)
{
    enum {
        REX_B = 0x41,
        TEST = 0x85,
        REGISTER_OPERAND = 0xc0,
    };
    size_t at = address - code->address;
    if (at >= code->size || code->size - at < 3)
        return false;
    at += code->bytes[at] == REX_B;
    return code->bytes[at] == TEST && code->bytes[at + 1] < REGISTER_OPERAND;
}
