/* Takes from a worker all that it does not need to compute, so that a stranger's bytes that gain
 * control of it gain nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Afterwards, open() touches no file and returns this descriptor, and close() leaves it open.
     * So a library that insists on opening a path reads whatever the worker has put here. */
    CONFINED_OPEN_RESULT = 0
};

/* Gives up the user's identity, all capabilities, memory shared with others, and every system call
 * but a few. `more_memory` is how many more bytes it may allocate. */
bool confine_self(uint64_t more_memory);
