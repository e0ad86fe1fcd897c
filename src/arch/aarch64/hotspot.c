#include "arch/hotspot.h"

#include "arch/aarch64/path.h"
#include "arch/code.h"

enum {
    MOST_STEPS = 256,
    MOST_STEPS_TO_RETURN = 5,
    JAVA_SP = 20,
};

HotspotAbi arch_hotspot_abi(int jdk)
{
    return (HotspotAbi){
        .method = 12,
        .caller_sp = jdk < 20 ? 13 : 19,
        .bytecode = 22,
        .java_sp = JAVA_SP,
        .extra_slots = jdk == 8 ? 1 : 3,
        .thread_offset = -8,
    };
}

static Rule in_register(int reg)
{
    return (Rule){.base = reg};
}

/* Where the path has got to, the frame has this size, with its caller's FP and PC at the top. */
static RuleSet leave_frame(const Path *path, int64_t size)
{
    if (!size)
        return path_return(path, 0);
    return path_rules(path_value(path, REGISTER_SP, size),
                      path_load(path, path_value(path, REGISTER_SP, size - 8)),
                      path_load(path, path_value(path, REGISTER_SP, size - 16)));
}

static bool is_move(const Instruction *step, int reg, int base)
{
    return step->operation == OP_MOVE && step->reg == reg && step->base == base;
}

/* Around a call of the VM, the optimising compiler keeps two more words on the stack. */
RuleSet arch_hotspot_full_frame(const HotspotCode *compiled, uint64_t address)
{
    Path path = path_from(address, false);
    Instruction step = arch_decode(&compiled->code, address);
    bool has_more = is_move(&step, REGISTER_SP, REGISTER_SP) && step.value == 16 &&
                    arch_call_before(&compiled->code, address).operation == OP_CALL &&
                    !compiled->is_recorded(compiled->context, address);
    return leave_frame(&path, compiled->frame_size + (has_more ? 16 : 0));
}

/* A jump to code that is out of a branch's reach goes through x8, just after that was set. */
static bool is_far_jump(const Code *code, uint64_t address)
{
    const uint32_t br_x8 = 0xd61f0100;
    uint32_t before = fetch(code, address - INSTRUCTION_SIZE);
    bool adds_constant = (before & 0xffc003ff) == 0x91000108;
    bool moves_constant = (before & 0xff80001f) == 0xf2800008;
    bool loads_constant = (before & 0xff00001f) == 0x58000008;
    return fetch(code, address) == br_x8 && (adds_constant || moves_constant || loads_constant);
}

/* Takes the next step, and no conditional branch. Returns false if that would leave the code. */
static bool advance(Path *path, const Code *code, const Instruction *step)
{
    uint64_t next = step->operation == OP_JUMP ? (uint64_t)step->value : step->next;
    if (step->operation == OP_RETURN || is_far_jump(code, path->address) ||
        next - code->address >= code->size)
        return false;
    path_execute(path, code, step);
    path->address = next;
    return true;
}

/* Follows the code until the frame is gone, or else to where it must be full. */
RuleSet arch_hotspot_compiled_frame(const HotspotCode *compiled, uint64_t address, bool *is_full)
{
    const Code *code = &compiled->code;
    Path path = path_from(address, false);
    bool leaves = false;
    for (int i = 0; i < MOST_STEPS && !leaves; i++) {
        Instruction step = arch_decode(code, path.address);
        bool is_switch = step.operation == OP_JUMP && step.target != TARGET_DIRECT &&
                         !is_far_jump(code, path.address);
        if (step.operation == OP_INVALID || is_switch || is_move(&step, REGISTER_SP, REGISTER_FP) ||
            (step.operation == OP_CALL && compiled->is_recorded(compiled->context, step.next)))
            break;
        leaves = !advance(&path, code, &step);
    }
    RuleSet rules = leave_frame(&path, leaves ? 0 : compiled->frame_size);
    const Rule *sp = &rules.rules[0], *pc = &rules.rules[1];
    *is_full = rules.count && pc->load && sp->offset >= compiled->frame_size;
    return rules;
}

RuleSet arch_hotspot_stub_frame(const Code *code, uint64_t address, bool behind)
{
    RuleSet rules = {0};
    arch_trace_rules(code, address, behind, &rules);
    return rules;
}

/* An adapter leaves the return address in its register. It notes its caller's SP, and then makes
 * room. */
RuleSet arch_hotspot_adapter_frame(const HotspotAbi *abi, const Code *code, uint64_t address,
                                   bool behind)
{
    Path path = path_from(address, behind);
    for (int i = 0; i < MOST_STEPS; i++) {
        Instruction step = arch_decode(code, path.address);
        if (step.operation == OP_JUMP && step.target != TARGET_DIRECT &&
            !is_far_jump(code, path.address))
            return path_rules(in_register(abi->caller_sp), path_value(&path, REGISTER_LINK, 0),
                              path_value(&path, REGISTER_FP, 0));
        if (is_move(&step, abi->caller_sp, REGISTER_SP) || !advance(&path, code, &step))
            return path_return(&path, 0);
    }
    return (RuleSet){0};
}

/* FP is set when all of the frame has been written but the caller's SP, which comes next. */
RuleSet arch_hotspot_entry_frame(const HotspotAbi *abi, const Code *code, uint64_t address)
{
    Rule fp = in_register(REGISTER_FP);
    for (uint64_t at = code->address; at < address; at += INSTRUCTION_SIZE) {
        Instruction step = arch_decode(code, at);
        if (!is_move(&step, REGISTER_FP, REGISTER_SP))
            continue;
        if (step.next != address)
            return (RuleSet){0};
        fp.load = true;
    }
    return path_rules(in_register(abi->caller_sp), in_register(REGISTER_LINK), fp);
}

/* By then the interpreter's own stack pointer holds the caller's SP. */
RuleSet arch_hotspot_exit_frame(const Code *code, uint64_t address, bool behind)
{
    Path path = path_from(address, behind);
    for (int i = 0; i < MOST_STEPS_TO_RETURN && !behind; i++) {
        Instruction step = arch_decode(code, path.address);
        if (step.operation == OP_RETURN)
            return path_rules(in_register(JAVA_SP), path_value(&path, REGISTER_LINK, 0),
                              path_value(&path, REGISTER_FP, 0));
        if (step.operation >= OP_CALL || is_move(&step, REGISTER_SP, REGISTER_FP) ||
            !advance(&path, code, &step))
            break;
    }
    return (RuleSet){0};
}

/* `ldr wzr, [reg]` */
bool arch_hotspot_is_poll(const Code *code, uint64_t address)
{
    return (fetch(code, address) & 0xfffffc1f) == 0xb940001f;
}
