/* Finds a caller that the registers do not lead to. A blocked thread shows no FP, and some code
 * has neither a table nor a return. */
#pragma once

#include "unwind/frame.h"

/* Takes over after a step that gave STEP_NEEDS_FP, STEP_NEEDS_LINK or STEP_NO_RULES, and is then
 * like frame_step. */
Step recover_step(Walker *walker, Frame *frame, Step failure);
