/* In the tracer: runs code that follows what a target has written, and comes back from it even if
 * it crashes or never ends. Threads are held meanwhile, and transfers wait to be finished. */
#pragma once

#include <stdbool.h>

/* Takes over the signals of a crash, and SIGPROF, for the calling thread. */
void guard_init(void);
/* Returns false if the work was abandoned. It must hold nothing that others need. */
bool guard_run(void (*work)(void *context), void *context);
