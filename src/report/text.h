/* The text report. Callers check the stream for errors. */
#pragma once

#include "report/view.h"

#include <stdio.h>

/* The summary, functions by time and the heaviest stacks; or what changed since the base. */
void text_write(const View *view, FILE *out);
