/* Files, lines and inlined calls from Go's own table, which even a stripped program has. */
#pragma once

#include "symbols/names.h"
#include "symbols/symbols.h"
#include "unwind/go_table.h"

typedef struct GoLineLayout GoLineLayout;

typedef struct {
    GoTable table;
    const GoLineLayout *layout;
    Reader units, files;
    Reader function_data; /* which holds the trees of inlined calls; failed if it is not known */
} GoLines;

/* The module's file must outlive the result. */
GoLines go_lines_open(Module *module);
/* Appends SourceFrames, innermost first, with their strings in `names`; or none. */
void go_lines_find(const GoLines *lines, uint64_t address, NameCache *names, GArray *frames);
