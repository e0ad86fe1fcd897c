/* The process that a runtime lives in, between two execs. For use by the main thread. */
#pragma once

#include "capture/copy_plan.h"
#include "elf/address_space.h"
#include "isolate/remote_memory.h"
#include "symbols/symbols.h"

/* It outlives the runtime, which owns none of it. */
typedef struct {
    pid_t pid;
    AddressSpace *space; /* replaced whenever the process's code changes */
    CopyPlan *plan;
    /* The process as it is now: later than any sample, and perhaps gone. */
    RemoteMemory *memory;
    Symbolizer *symbolizer;
    GPtrArray *notes;
} RuntimeHost;

typedef struct {
    const CodeRange *code; /* of the module that defines it; valid as long as `space` */
    uint64_t address, size;
} HostSymbol;

/* An exported symbol at its run-time address, from the lowest module that defines it. */
bool host_find_symbol(const RuntimeHost *host, const char *name, HostSymbol *symbol);

/* Adds a sentence on what limits the recording. Equal ones are kept once, so name no process. */
void host_note(const RuntimeHost *host, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Thread ids in the target's memory are those of its own PID namespace. In a container this reads
 * /proc, and returns 0 if the thread has gone. */
pid_t host_inner_tid(const RuntimeHost *host, pid_t tid);
