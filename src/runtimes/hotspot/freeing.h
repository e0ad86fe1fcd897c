/* When a JVM may last have freed classes or compiled code. A sample is read some time after it was
 * taken, and what lies at an address then is what ran there only if nothing was freed in between.
 */
#pragma once

#include "isolate/remote_memory.h"
#include "runtimes/hotspot/vm.h"

/* One of the VM's own counters. */
typedef struct {
    uint64_t address;
    uint32_t value;
    int64_t
        reached_ns[2]; /* it had that value by then, and that value less one; 0 from the start */
} VmCounter;

typedef struct {
    RemoteMemory *memory;
    VmCounter unloadings, sweeps;
    bool counts_sweeps;
    int64_t read_ns;
    bool unloading_was_rare; /* the last came after a quiet time */
} Freeing;

/* `memory` must outlive it. */
Freeing freeing_start(const Vm *vm, RemoteMemory *memory);
/* Reads the counters again, unless they have been read since this time. */
void freeing_catch_up(Freeing *freeing, int64_t since_ns);

/* As of the last reading, nothing that was in use after this time has been freed. */
int64_t freeing_of_classes_ns(const Freeing *freeing);
int64_t freeing_of_code_ns(const Freeing *freeing);
