/* The fields of runtime.g, the structure in which Go keeps a goroutine, as one read shows them. */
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
    bool ran_lately;   /* it had run between the last two looks */
} GoroutineFields;

/* Reads the runtime.g at each address. */
void goroutine_fields_read(const GoProcess *go, const uint64_t *addresses, size_t count,
                           GoroutineFields *fields);

/* Whether the goroutine has not run between the two reads. */
bool fields_show_same_wait(const GoroutineFields *a, const GoroutineFields *b);
/* The same, and the collector has not moved its stack either. */
bool fields_show_same_stack(const GoroutineFields *a, const GoroutineFields *b);
