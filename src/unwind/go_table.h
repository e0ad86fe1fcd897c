/* The table of functions that the Go runtime walks its own stacks with (Go 1.18 and later).
 * It survives stripping, and unlike .debug_frame it tells where stacks begin and switch. */
#pragma once

#include "elf/module.h"
#include "unwind/reader.h"

typedef struct {
    uint64_t text; /* what addresses count from */
    Reader all, names, values, functions;
    uint64_t count;      /* 0 if the module has no such table */
    size_t flags_offset; /* within the record of a function */
} GoTable;

typedef enum {
    GO_ORDINARY,
    GO_OUTERMOST,
    GO_SWITCHES_STACK,      /* SP says nothing of its frame */
    GO_STARTS_THREAD,       /* the same, and a new thread begins in it */
    GO_ENTERS_SYSTEM_STACK, /* the same, and what it calls has that stack to itself */
    GO_CALLS_C,             /* the same, and it notes there how to get back */
    GO_INJECTED,            /* a signal handler made it look as if it had been called */
} GoKind;

typedef struct {
    GoKind kind;
    uint64_t start, end;
    Reader record;      /* the runtime's _func */
    Reader name;        /* up to a NUL */
    int32_t frame_size; /* from SP to the return address */
} GoFrame;

/* The module must outlive the table. The second reads it only once for each module. */
GoTable go_table_read(Module *module);
GoTable go_table_open(Module *module);
bool go_table_find(const GoTable *table, uint64_t address, GoFrame *frame);
/* What one of a function's tables says of an offset in its code; false for a negative value. */
bool go_table_value(const GoTable *table, uint32_t start, uint64_t offset, int32_t *result);
