/* A unit's table of source files and lines. */
#pragma once

#include "symbols/dwarf_unit.h"

typedef struct LineTable LineTable;

/* Never NULL: a missing or broken table knows less. */
LineTable *line_table_new(const DwarfEntry *root);
void line_table_free(LineTable *table);

/* The path of a file by its number, which lasts as long as the table; "" if it is unknown. */
const char *line_table_file(LineTable *table, uint64_t number);

/* Leaves `file` and `line` alone if the address is not in the table. */
void line_table_find(LineTable *table, uint64_t address, const char **file, int *line);
