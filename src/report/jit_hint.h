/* How to have a runtime name the code that it generates. */
#pragma once

#include "profile/profile.h"

/* A sentence for the runtime that has the most time in such code among these Samples. The caller
 * frees it. */
char *jit_hint(const GPtrArray *samples);
