/* What a module's DWARF says about an address: file, line and inlined calls.
 * Nothing is read before it is needed, and only of the units that addresses fall in. */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/names.h"

typedef struct DebugInfo DebugInfo;

/* `files` and `names` must outlive it. */
DebugInfo *debug_info_new(DebugFiles *files, NameCache *names);
void debug_info_free(DebugInfo *info);

/* Appends SourceFrames, innermost first. The name of the last may be NULL, and so may all be
 * missing. */
void debug_info_find(DebugInfo *info, const FileSearch *search, uint64_t address, GArray *frames);
