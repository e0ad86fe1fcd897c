/* Steps through code that no table describes, above all a JIT's. The frame pointer leads to a
 * caller there, but perhaps not to the next one, so each such step needs a proof. */
#pragma once

#include "unwind/frame.h"

/* Like frame_step. */
Step frame_step_without_table(Walker *walker, Frame *frame);
