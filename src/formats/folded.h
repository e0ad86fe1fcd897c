/* Folded stacks, for flamegraph.pl. */
#pragma once

#include "report/view.h"

#include <stdio.h>

/* One line for each stack. The caller checks the stream for errors. */
void folded_write(const View *view, FILE *out);
