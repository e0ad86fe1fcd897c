/* How to get a caller's registers from its callee's. */
#pragma once

#include "arch/arch.h"

/* The caller's `target` is the callee's `base` plus `offset`, or the word that is stored there. */
typedef struct {
    uint8_t target, base;
    bool load;
    int32_t offset;
} Rule;

typedef struct {
    RegisterMask kept; /* the registers that are the same in both, one bit for each */
    uint32_t count;
    Rule rules[REGISTER_COUNT];
} RuleSet;

static inline void rule_set_add(RuleSet *set, Rule rule)
{
    set->rules[set->count++] = rule;
    set->kept &= ~register_bit(rule.target);
}

/* For a frame whose return address lies at `base` plus `offset`. */
static inline RuleSet rule_set_returning(int base, int32_t offset, RegisterMask kept)
{
    return (RuleSet){
        kept, 2, {{REGISTER_SP, base, false, offset + 8}, {REGISTER_PC, base, true, offset}}};
}

/* For a frame whose FP points at its caller's FP, with the return address above that. */
static inline RuleSet rule_set_by_frame_pointer(void)
{
    RuleSet set = rule_set_returning(REGISTER_FP, 8, 0);
    rule_set_add(&set, (Rule){REGISTER_FP, REGISTER_FP, true, 0});
    return set;
}
