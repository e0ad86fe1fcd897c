/* What one read of a runtime.g shows. */
#pragma once

#include "runtimes/go/process.h"

typedef enum {
    STATUS_UNUSED, /* dead, not yet started, or no goroutine at all */
    STATUS_RUNNABLE,
    STATUS_RUNNING,
    STATUS_IN_SYSCALL,
    STATUS_WAITING,
} GoStatus;

typedef struct {
    uint64_t id, sp, pc, fp, stack_high, created_at, entry, m;
    int64_t waiting_since_ns; /* set by the first collection in the wait; else 0 */
    uint8_t status, reason;
    uint8_t times_run; /* it wraps */
    bool is_restless;  /* it had run between the last two looks */
} Glimpse;

/* Reads the runtime.g at each address. */
void glimpses_read(const GoProcess *go, const uint64_t *addresses, size_t count, Glimpse *glimpses);

/* Whether it has not run between the two, and whether its stack has not been moved either. */
bool glimpse_same_wait(const Glimpse *a, const Glimpse *b);
bool glimpse_same_stack(const Glimpse *a, const Glimpse *b);
