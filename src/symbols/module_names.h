/* The names of one module's addresses. They are looked up in batches, and outlast its file. */
#pragma once

#include "symbols/debug_info.h"

typedef struct ModuleNames ModuleNames;

/* The module keeps the result. `search` must outlive every use but the module's last unref. */
ModuleNames *module_names(Module *module, const FileSearch *search);
NameCache *module_names_cache(const ModuleNames *names);

/* An expected address joins the next batch, and keeps its names until it is as often forgotten. */
void module_names_expect(ModuleNames *names, uint64_t address);
void module_names_forget(ModuleNames *names, uint64_t address);
/* Expects in `to` all that is expected in `names`. */
void module_names_pass_expectations(const ModuleNames *names, ModuleNames *to);
bool module_names_has(const ModuleNames *names, uint64_t address);
bool module_names_are_final(const ModuleNames *names, uint64_t address);

/* Gives the expected addresses their linker's names, and asks a worker for the rest without
 * waiting. Returns whether there is a worker. */
bool module_names_begin(ModuleNames *names);
/* As debug_info_collect. After a second crash, or any other failure, DWARF is given up. */
DebugInfoState module_names_collect(ModuleNames *names, bool patient);
void module_names_end_worker(ModuleNames *names);

/* For an address that is expected and has been begun. */
SourceFrames module_names_get(const ModuleNames *names, uint64_t address);
