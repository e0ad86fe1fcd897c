/* The life of the tracer process: it stops threads on request, and reports their stacks. It never
 * waits for one thread, and lets a stopped one go before any other work. */
#pragma once

#include "capture/ptrace/messages.h"

/* Returns once wcprof has gone and no call is left to repair. All signals must be blocked. */
void tracer_loop_run(Mailbox *mailbox);
