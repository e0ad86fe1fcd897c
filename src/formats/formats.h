/* The formats that need no header of their own. Callers check the stream for errors. */
#pragma once

#include "report/view.h"

#include <stdio.h>

/* One line for each stack, for flamegraph.pl. */
void folded_write(const View *view, FILE *out);

/* gperftools' CPU profile, of the samples of one process. */
void gperftools_write(const Profile *profile, const GPtrArray *samples, FILE *out);
