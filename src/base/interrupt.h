/* For code that waits outside the event loop, which keeps these signals blocked meanwhile. */
#pragma once

#include <signal.h>
#include <stdbool.h>

static inline bool user_has_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}
