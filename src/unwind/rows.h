/* All that a walk needs to know about one address of a module, worked out once. Rows are keyed by
 * link-time address and kept with the module, so processes share them and none goes stale. */
#pragma once

#include "arch/code.h"
#include "elf/symbol_list.h"
#include "unwind/cfi.h"

typedef enum {
    ROW_UNKNOWN, /* no table covers it, and its code reaches no return */
    ROW_BROKEN,  /* its entry is corrupt, or says that the caller is out of reach */
    ROW_OUTERMOST,
    ROW_RULES,
    ROW_PROGRAM,
} RowKind;

typedef struct {
    RowKind kind : 8;
    bool after_call : 1, after_syscall : 1;
    bool planted : 1;     /* functions return here although nothing here called them */
    bool interrupted : 1; /* the next frame's PC is no return address */
    bool starts_thread : 1, saves_goroutine : 1;
    bool sized : 1;   /* frame_size has been worked out */
    bool linked : 1;  /* and so has link */
    bool scanned : 1; /* and restored */
    uint8_t rule_count;
    uint8_t goroutine_place; /* where Go calls C: the offset from SP of the goroutine that does */
    RegisterMask kept, restored;
    TargetKind call_kind;
    uint64_t call_target;
    uint64_t pc, start, end; /* start and end are the function's, or 0 if no table tells */
    FrameSize frame_size;
    SlotTarget link;
    /* The last answer of row_calls. */
    uint64_t asked;
    Reach answer;
    CfiProgram *program;
    Rule rules[];
} Row;

/* The row for a thread that is at `pc`, or with `behind` in the instruction that ends there.
 * It lives until rows_trim. */
Row *row_at(Module *module, uint64_t pc, bool behind);
/* Bounds the memory that the module's rows take. */
void rows_trim(Module *module);

FrameSize row_frame_size(Row *row, Module *module);
/* The saved registers that an epilogue has already given their caller's values. */
RegisterMask row_restored(Row *row, Module *module);
/* Whether the row's function can be entered in any way but by a direct call. */
bool row_escapes(const Row *row, Module *module);
/* Whether the direct call before the row leads to `callee`, a row of the same module; or, if that
 * is NULL, to code elsewhere. */
Reach row_calls(Row *row, Module *module, const Row *callee);
/* Where the slot that the call before the row goes through is linked to. */
SlotTarget row_link(Row *row, Module *module);
/* Whether the call before the row goes through a slot that is linked to `callee`'s function. */
bool row_imports(Row *row, Module *module, const Row *callee, Module *callee_module);
