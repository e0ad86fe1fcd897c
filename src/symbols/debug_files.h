/* Finds the files that hold a module's symbols and debug information.
 * A path that the target supplies is only ever resolved inside the target's root. */
#pragma once

#include "isolate/file_loader.h"
#include "symbols/debuginfod.h"
#include "symbols/symbols.h"

typedef struct {
    FileLoader *loader;
    char **directories;     /* the user's; NULL-terminated, or NULL */
    Debuginfod *debuginfod; /* NULL unless the user asked for it */
} FileSearch;

/* Each file may be the module's own, or NULL. */
typedef struct {
    Module *module;
    const ElfFile *symbols;      /* has a .symtab */
    const ElfFile *dwarf;        /* has .debug_info */
    const ElfFile *shared_dwarf; /* dwz's */
    GPtrArray *loaded;
} DebugFiles;

/* The module must have a file, and outlive `files`. */
void debug_files_init(DebugFiles *files, const FileSearch *search, Module *module);
void debug_files_clear(DebugFiles *files);

typedef struct {
    bool (*passes)(const ElfFile *candidate, const void *wanted);
    const void *wanted;
} FileTest;

/* The parts of split DWARF, which last as long as `files`; or NULL. `directory` may be NULL. */
const ElfFile *debug_files_find_package(DebugFiles *files, const FileSearch *search);
const ElfFile *debug_files_find_dwo(DebugFiles *files, const FileSearch *search,
                                    const char *directory, const char *name, FileTest test);
