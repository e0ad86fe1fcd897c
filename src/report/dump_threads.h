/* The part of a dump that lists threads, with their stacks. */
#pragma once

#include "report/dump_lines.h"

/* With a filter, those that it accepts, in full. Without, the least telling get a line each. */
void dump_print_threads(const DumpPrinter *printer, const Diagnosis *diagnosis,
                        const Filter *filter);
void dump_print_stack(const DumpPrinter *printer, const CallPath *path);
