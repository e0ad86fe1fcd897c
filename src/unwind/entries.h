/* Finds the unwind entry (FDE) for an address, in .eh_frame or else .debug_frame. */
#pragma once

#include "elf/module.h"
#include "unwind/reader.h"

typedef struct {
    uint64_t start, end; /* of the code that it describes, at link time */
    Reader factors;      /* the code and data alignment factors, as they are encoded */
    Reader initial_instructions, instructions;
} UnwindEntry;

typedef struct EntryTable EntryTable;

/* The module must outlive the table. */
EntryTable *entry_table_new(Module *module);
void entry_table_free(EntryTable *table);

bool entry_table_find(EntryTable *table, uint64_t address, UnwindEntry *entry);
