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
    bool awaits_downloads;
} FileSearch;

/* Each file may be the module's own, or NULL. */
typedef struct {
    Module *module;
    const ElfFile *symbols;      /* has a .symtab */
    const ElfFile *dwarf;        /* has .debug_info */
    const ElfFile *shared_dwarf; /* dwz's */
    bool shared_dwarf_is_coming; /* from debuginfod */
    GPtrArray *loaded;
} DebugFiles;

/* The module must have a file, and outlive `files`. Only dwz's file is asked of debuginfod. */
void debug_files_init(DebugFiles *files, const FileSearch *search, Module *module);
void debug_files_clear(DebugFiles *files);

/* For a module whose own file is not at hand: a file with symbols and that build id, or NULL. */
typedef struct {
    ElfFile *file;
    bool is_coming; /* from debuginfod */
    char *mismatch; /* the path of a file that has the name but another build id, or NULL */
} DebugFileMatch;

/* The caller frees the result's parts. Only the last part of `path` is used. */
DebugFileMatch debug_file_by_build_id(const FileSearch *search, const char *path,
                                      const char *build_id);

/* Where a module's .dwp and .dwo files are sought, even after it has been released. */
typedef struct {
    Image *image; /* may be NULL */
    char *path;
} SplitSearch;

void split_search_init(SplitSearch *split, const Module *module);
void split_search_clear(SplitSearch *split);
/* The next file of split DWARF from place `attempt` on, which it advances; or -1. */
Fd split_search_open(const SplitSearch *split, const FileSearch *search, const char *directory,
                     const char *name, uint32_t *attempt, uint64_t *size);
