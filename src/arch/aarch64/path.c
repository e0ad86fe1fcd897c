#include "arch/aarch64/path.h"

#include <glib.h>

static const Rule unknown = {.base = UINT8_MAX};

Rule path_value(const Path *path, int reg, int64_t offset)
{
    Rule value = reg >= REGISTER_FP ? path->now[reg - REGISTER_FP] : unknown;
    if (offset && (value.load || ABS(offset + value.offset) > INT32_MAX / 2))
        return unknown;
    value.offset += (int32_t)offset;
    return value;
}

static void assign(Path *path, int reg, Rule value)
{
    if (reg >= REGISTER_FP)
        path->now[reg - REGISTER_FP] = value;
}

Rule path_load(const Path *path, Rule slot)
{
    for (int i = 0; i < FOLLOWED; i++)
        if (slot.base == path->stored_at[i].base && slot.offset == path->stored_at[i].offset)
            return path->stored[i];
    return slot.load ? unknown : (Rule){0, slot.base, true, slot.offset};
}

static void access_memory(Path *path, const MemoryAccess *access)
{
    Path before = *path;
    for (int i = 0; i < 2; i++) {
        int reg = access->registers[i];
        Rule slot = path_value(&before, access->base, access->offset + INT64_C(8) * i);
        if (access->loads) {
            assign(path, reg, path_load(&before, slot));
        } else if (reg >= REGISTER_FP && path->stored_at[reg - REGISTER_FP].base == unknown.base) {
            path->stored[reg - REGISTER_FP] = path_value(&before, reg, 0);
            path->stored_at[reg - REGISTER_FP] = slot;
        }
    }
    if (access->change)
        assign(path, access->base, path_value(&before, access->base, access->change));
}

void path_execute(Path *path, const Code *code, const Instruction *step)
{
    MemoryAccess access;
    if (decode_access(fetch(code, path->address), &access))
        access_memory(path, &access);
    else if (step->operation == OP_MOVE)
        assign(path, step->reg, path_value(path, step->base, step->value));
    else if (step->operation == OP_CLOBBER)
        assign(path, step->reg, unknown);
    else if (step->operation == OP_CALL)
        assign(path, REGISTER_LINK, unknown);
    path->calls += step->operation == OP_CALL;
}

Path path_from(uint64_t address, bool after_call)
{
    Path path = {.address = address};
    for (int i = 0; i < FOLLOWED; i++) {
        path.now[i] = (Rule){.base = REGISTER_FP + i};
        path.stored[i] = path.stored_at[i] = unknown;
    }
    if (after_call)
        assign(&path, REGISTER_LINK, unknown);
    return path;
}

static bool add_rule(RuleSet *rules, int target, Rule value)
{
    value.target = target;
    if (value.base != unknown.base)
        rule_set_add(rules, value);
    return value.base != unknown.base;
}

RuleSet path_rules(Rule sp, Rule pc, Rule fp)
{
    RuleSet rules = {0};
    if (!add_rule(&rules, REGISTER_SP, sp) || !add_rule(&rules, REGISTER_PC, pc))
        return (RuleSet){0};
    add_rule(&rules, REGISTER_FP, fp);
    return rules;
}

RuleSet path_return(const Path *path, int64_t popped)
{
    return path_rules(path_value(path, REGISTER_SP, popped), path_value(path, REGISTER_LINK, 0),
                      path_value(path, REGISTER_FP, 0));
}
