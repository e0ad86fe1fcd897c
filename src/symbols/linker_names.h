/* What a module is called by all means but DWARF: symbols, Go's table, stubs, or just an offset.
 * The tables are made when first needed, and go when the module lets go of its file. */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/names.h"

/* NULL if there is nothing to read, or no longer what the target ran. */
const DebugFiles *module_debug_files(Module *module, const FileSearch *search);

/* See go_lines_find. */
void linker_find_go_frames(Module *module, const FileSearch *search, NameCache *names,
                           uint64_t address, GArray *frames);
/* One frame for the function as a whole, with its strings in `names`. Returns false if that is
 * FILE+0xOFFSET. */
bool linker_name_code(Module *module, const FileSearch *search, NameCache *names, uint64_t address,
                      SourceFrame *frame);
/* The symbol of the variable that holds the address, or NULL. */
const char *linker_find_variable(Module *module, const FileSearch *search, uint64_t address,
                                 uint64_t *offset);
