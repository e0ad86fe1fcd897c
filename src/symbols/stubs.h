/* Names for code that has no symbol, but is tied to one by a jump. */
#pragma once

#include "symbols/symbol_table.h"

/* The symbol that the PLT stub at the address leads to, or NULL if there is no such stub. */
const char *plt_target(Module *module, const SymbolTable *symbols, uint64_t address);

/* On many kernels, an entry of the vDSO only jumps to a nameless function that does its work.
 * Returns the name of the entry that jumps to `function`, or NULL. */
const char *vdso_entry_to(Module *module, const SymbolTable *symbols, uint64_t function);
