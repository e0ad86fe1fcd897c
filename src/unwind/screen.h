/* Rewrites one unwind entry as a table that libunwind can be trusted with. It reads no remote
 * .debug_frame, rejects rules for vector registers, and on some corrupt input asserts, divides
 * out of range or indexes past its arrays. */
#pragma once

#include "unwind/entries.h"

enum {
    /* libunwind ignores rules for SP, so they move to this column: rcx, which no caller needs. */
    SP_RULE_COLUMN = 2,
};

typedef struct {
    GByteArray *bytes; /* an index of one pair, a CIE and an FDE, in the form of .eh_frame */
    bool has_expressions;
} ScreenedEntry;

/* The caller frees the bytes, which are NULL if the entry is corrupt. */
ScreenedEntry screen_entry(const UnwindEntry *entry);
