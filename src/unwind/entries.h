/* Finds the unwind entry (FDE) for an address, in .eh_frame or else .debug_frame. libdw can search
 * these too, but it does not tell where an entry's function starts, and it would read a file that
 * the target can change under it. */
#pragma once

#include "elf/module.h"
#include "unwind/reader.h"

enum {
    ENTRY_PADDING = 128 /* libdw reads a little past the end of a corrupt record */
};

/* A private copy of a CIE and an FDE, which make an .eh_frame of their own. */
typedef struct {
    uint64_t start, end; /* of the code that it describes, at link time */
    Reader section;
    Reader instructions[2]; /* of the CIE and of the FDE, within the section */
} UnwindEntry;

typedef struct EntryTable EntryTable;

/* The module must outlive the table. */
EntryTable *entry_table_new(Module *module);
void entry_table_free(EntryTable *table);

/* The entry lasts until the next call. */
bool entry_table_find(EntryTable *table, uint64_t address, UnwindEntry *entry);
