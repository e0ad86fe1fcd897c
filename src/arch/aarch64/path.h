/* What running some instructions would do to FP, the link register and SP. Each value is a rule in
 * terms of the registers where the path began, and may be unknown. */
#pragma once

#include "arch/aarch64/encoding.h"
#include "arch/rules.h"

enum {
    FOLLOWED = 3 /* the numbers of those three are in a row */
};

typedef struct {
    uint64_t address;
    unsigned calls;
    Rule now[FOLLOWED], stored[FOLLOWED], stored_at[FOLLOWED];
} Path;

Path path_from(uint64_t address, bool after_call);
/* For the instruction at the path's address, which stays as it is. */
void path_execute(Path *path, const Code *code, const Instruction *step);

Rule path_value(const Path *path, int reg, int64_t offset);
Rule path_load(const Path *path, Rule slot);

/* Empty unless SP and PC are known. */
RuleSet path_rules(Rule sp, Rule pc, Rule fp);
/* For a path that returns now, once it has dropped so many bytes. */
RuleSet path_return(const Path *path, int64_t popped);
