/* Runs unwind entries through libunwind's remote API. Nearly every row comes back as a few rules
 * that need libunwind no more; one with DWARF expressions stays a program that it runs. */
#pragma once

#include "arch/rules.h"
#include "unwind/entries.h"
#include "unwind/stack.h"

typedef struct Cfi Cfi;
typedef struct CfiProgram CfiProgram;

Cfi *cfi_new(void);
void cfi_free(Cfi *cfi);

typedef enum {
    CFI_CORRUPT,
    CFI_OUTERMOST, /* the entry says that there is no caller */
    CFI_RULES,
    CFI_PROGRAM,
} CfiResult;

/* Decodes the row for a link-time address, into `rules` or a `program` that the caller frees. */
CfiResult cfi_decode(Cfi *cfi, const UnwindEntry *entry, uint64_t address, RuleSet *rules,
                     CfiProgram **program);
void cfi_program_free(CfiProgram *program);

/* On failure, `missing` has the bit of each register that was needed but is not known. */
bool cfi_run(Cfi *cfi, const CfiProgram *program, StackMemory *stack, const Registers *callee,
             Registers *caller, uint32_t *missing);
