/* Ends a tracer that is stuck, which lets its threads go. Reading a hung target's memory can wait
 * for a lock that only a fatal signal gets one away from. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    _Atomic unsigned steps; /* grows as work is done */
    _Atomic bool is_idle;
    _Atomic unsigned held; /* threads that are stopped, or about to be */
    _Atomic int transfers; /* that are being finished; the tracer must not end before they have */
    int bell;
} Watchdog;

/* `bell` is a pipe that hangs up when wcprof has gone. */
void watchdog_start(Watchdog *watchdog, int bell);
