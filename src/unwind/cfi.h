/* Asks libdw for the row of an unwind entry. Nearly every row becomes a few rules; one with DWARF
 * expressions stays a program. */
#pragma once

#include "arch/rules.h"
#include "unwind/entries.h"
#include "unwind/expression.h"

typedef enum {
    CFI_CORRUPT,
    CFI_OUTERMOST, /* the entry says that there is no caller */
    CFI_RULES,
    CFI_THROWING, /* rules, in a function that can leave for an exception's handler */
    CFI_PROGRAM,
} CfiResult;

/* Decodes the row for a link-time address, into `rules` or a `program` that the caller frees. */
CfiResult cfi_decode(const UnwindEntry *entry, uint64_t address, RuleSet *rules,
                     CfiProgram **program);
