/* Computes the rows of unwind tables that hold DWARF expressions, which libdw only decodes. */
#pragma once

#include "unwind/stack_memory.h"

#include <elfutils/libdw.h>

/* Where the caller's register `target` is stored or, after DW_OP_stack_value, what it holds. */
typedef struct {
    int target;
    size_t count;
    const Dwarf_Op *ops;
} Formula;

typedef struct {
    Formula cfa;
    RegisterMask kept;
    size_t count;
    Formula formulas[REGISTER_COUNT]; /* the first is that of PC */
} CfiProgram;

/* A copy in one block, for g_free; NULL if the program is longer than any real one. */
CfiProgram *cfi_program_copy(const CfiProgram *program);

/* Whether the caller's PC is worked out from the callee's: the code was jumped to, not called. */
bool cfi_program_jumps_back(const CfiProgram *program);

/* Sets the registers that it can compute. Returns those that it needed for the caller's SP and PC
 * but does not know. */
RegisterMask cfi_program_run(const CfiProgram *program, StackMemory *stack, const Registers *callee,
                             Registers *caller);
