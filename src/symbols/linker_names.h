/* What a module is called by all means but DWARF: symbols, Go's table, stubs, or just an offset.
 * The tables are made when first needed, and go when the module lets go of its file. */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/names.h"

typedef struct LinkerTables LinkerTables;

/* Each is NULL if the module has no file, or that has been overwritten since the target ran it. */
LinkerTables *linker_tables(Module *module, const FileSearch *search);
const DebugFiles *module_debug_files(Module *module, const FileSearch *search);

/* These two take NULL for `tables`, and keep their strings in `names`, the module's one cache. */
/* See go_lines_find. */
void linker_find_go_frames(const LinkerTables *tables, NameCache *names, uint64_t address,
                           GArray *frames);
/* One frame for the function as a whole. Returns false if that is FILE+0xOFFSET. */
bool linker_name_code(Module *module, LinkerTables *tables, NameCache *names, uint64_t address,
                      SourceFrame *frame);

/* The symbol of the variable that holds the address, or NULL. */
const char *linker_find_variable(Module *module, const FileSearch *search, uint64_t address,
                                 uint64_t *offset);
