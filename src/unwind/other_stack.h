/* Notices that a walk ended because its call chain goes on on a stack that was not copied. */
#pragma once

#include "unwind/frame.h"

/* After a step from the frame could not read the address `missed`: how later copies can find its
 * stack, or no link. */
StackLink find_link_to_other_stack(Walker *walker, const Frame *frame, uint64_t missed);
