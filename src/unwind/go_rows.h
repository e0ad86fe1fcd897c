/* Turns what Go's table says of an address into a row. */
#pragma once

#include "unwind/go_table.h"
#include "unwind/rows.h"

/* Fills in `row`, and for ROW_RULES also `rules`. */
RowKind go_row_describe(const GoFrame *frame, const Code *code, Row *row, RuleSet *rules);
