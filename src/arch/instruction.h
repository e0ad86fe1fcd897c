/* Machine instructions, decoded only as far as they move the stack or the flow of control.
 * Tables do not cover all code, so the walk must read some. No library serves: the static build
 * has no Zydis, and Capstone's archive is larger than all the rest of wcprof. */
#pragma once

#include "arch/arch.h"

/* One segment of a file's code, at its link-time address. Its bytes are untrusted. */
typedef struct {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
} Code;

typedef enum {
    OP_INVALID, /* also a trap: nothing runs after it */
    OP_OTHER,
    OP_PADDING,
    OP_PUSH,    /* reg, or NO_REGISTER */
    OP_POP,     /* reg, or NO_REGISTER */
    OP_MOVE,    /* reg = base + value */
    OP_LOAD,    /* reg = the word at base + value */
    OP_STORE,   /* the word at base + value = reg */
    OP_ALIGN,   /* reg &= value */
    OP_COMPARE, /* reg with base */
    OP_CLOBBER, /* reg changes in some other way */
    OP_LEAVE,
    OP_CALL,
    OP_JUMP,
    OP_BRANCH,
    OP_RETURN,
} Operation;

/* Where a call, jump or branch goes. */
typedef enum {
    TARGET_DIRECT,   /* to `value` */
    TARGET_LINKED,   /* through the pointer at `value`, as in the GOT */
    TARGET_STUB,     /* the same, by a stub of the PLT; only arch_call_before looks that far */
    TARGET_COMPUTED, /* through a register */
} TargetKind;

enum {
    NO_REGISTER = -1
};

typedef struct {
    Operation operation;
    TargetKind target;
    int reg, base; /* DWARF numbers */
    int64_t value;
    uint64_t next; /* the address of the instruction after it */
} Instruction;

Instruction arch_decode(const Code *code, uint64_t address);
