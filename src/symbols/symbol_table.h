/* The linker's names for a module's functions or variables, sorted by address. */
#pragma once

#include "symbols/debug_files.h"

typedef enum {
    SYMBOLS_OF_CODE,
    SYMBOLS_OF_DATA,
} SymbolKind;

typedef struct SymbolTable SymbolTable;

/* `files` must outlive it. */
SymbolTable *symbol_table_new(const DebugFiles *files, SymbolKind kind);
void symbol_table_free(SymbolTable *table);

/* The symbol that holds the address, or NULL: never a mere neighbour. Of several aliases, it is
 * the one that a programmer would have written. */
const char *symbol_table_find(const SymbolTable *table, uint64_t address, uint64_t *start);
