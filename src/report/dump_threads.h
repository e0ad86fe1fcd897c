/* The part of a dump that lists threads, with their stacks. */
#pragma once

#include "report/dump_lines.h"

/* With a filter, those that it accepts, in full. Without, the least telling get a line each. */
void dump_print_threads(const DumpPen *pen, const Diagnosis *diagnosis, const Filter *filter);
void dump_print_stack(const DumpPen *pen, const CallPath *path);
