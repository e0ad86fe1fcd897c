#include "runtimes/hotspot/stack_words.h"

enum {
    /* An address further than this beyond the copy is not on the same stack. */
    LARGEST_FRAME = 1 << 20
};

bool stack_words_read(StackWords *stack, uint64_t address, uint64_t *value)
{
    const MemoryCopy *parts = stack->snapshot->parts;
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        if (copy_read(&parts[i], address, value))
            return true;
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        stack->is_short |=
            parts[i].size && address - parts[i].address < parts[i].size + LARGEST_FRAME;
    return false;
}

bool stack_words_apply(StackWords *stack, const RuleSet *rules, const Registers *callee,
                       Registers *caller)
{
    *caller = *callee;
    caller->known &= rules->kept & register_bit(REGISTER_FP);
    for (const Rule *rule = rules->rules; rule < rules->rules + rules->count; rule++) {
        uint64_t value = callee->value[rule->base] + rule->offset;
        if (registers_know(callee, rule->base) &&
            (!rule->load || stack_words_read(stack, value, &value)))
            registers_set(caller, rule->target, value);
    }
    caller->value[REGISTER_PC] = arch_code_address(caller->value[REGISTER_PC]);
    return registers_know(caller, REGISTER_SP) && registers_know(caller, REGISTER_PC);
}
