/* Tells a transfer that a stop may have cut from one that is short of its own accord. Going on
 * with the second kind could block for ever, or join two datagrams. */
#pragma once

#include "capture/ptrace/transfer.h"

typedef enum {
    CUT_NOT,
    CUT_REPEATABLE, /* starting over does no harm */
    CUT_FINISHABLE, /* if it was not cut after all, the call for the rest changes nothing */
    CUT_FOR_GOOD,
} Cut;

/* For a transfer that is short. It asks nothing of the descriptor's own filesystem. */
Cut cut_judge(const Transfer *transfer);
