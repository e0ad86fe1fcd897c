/* Finds the caller of a blocked function whose return address is only in the link register, which
 * /proc does not show. The caller has saved its own return address, and the call before that names
 * it. That function must call the blocked one, and must keep its return address in that very slot.
 */
#pragma once

#include "unwind/frame.h"

/* Takes over after STEP_NEEDS_LINK, and is then like frame_step. */
Step step_without_link(Walker *walker, Frame *frame);
