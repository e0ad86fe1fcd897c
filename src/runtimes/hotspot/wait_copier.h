/* The sampler's part: what a thread waits for is gone by the time that its sample is read. */
#pragma once

#include "capture/copy_plan.h"
#include "runtimes/hotspot/threads.h"

/* A snapshot's `runtime` holds one of these if its thread is in a futex call. */
typedef struct {
    Awaited awaited;
    uint64_t operation; /* of the VM's thread, for libjvm_operation */
} WaitCopy;

WaitCopy wait_copy_read(const Vm *vm, uint64_t thread);
/* Zeros, and false, if the snapshot has none. */
bool wait_copy_of(const Snapshot *snapshot, WaitCopy *copy);

RuntimeCopier wait_copier(const Layout *layout);
