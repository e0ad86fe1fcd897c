/* The copy of a thread's stack, as a walk through Java frames reads it. */
#pragma once

#include "arch/rules.h"
#include "capture/snapshot.h"

typedef struct {
    const Snapshot *snapshot;
    bool is_short; /* a read lay beyond the end of the copy */
} StackWords;

bool stack_words_read(StackWords *stack, uint64_t address, uint64_t *value);
/* Returns whether the caller's SP and PC came out. */
bool stack_words_apply(StackWords *stack, const RuleSet *rules, const Registers *callee,
                       Registers *caller);
