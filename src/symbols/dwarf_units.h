/* What a module's DWARF says about an address: file, line and inlined calls. Only the units that
 * addresses fall in are read. For a worker that is confined: nothing here is ever freed. */
#pragma once

#include "elf/elf_file.h"
#include "symbols/symbols.h"

/* The next file that may hold a split unit, or NULL. `attempt` starts at 0, and is the finder's. */
typedef ElfFile *SplitFileFinder(const char *directory, const char *name, uint32_t *attempt);

typedef struct DwarfUnits DwarfUnits;

/* `shared` is dwz's file of what several programs have in common, or NULL. */
DwarfUnits *dwarf_units_new(const ElfFile *file, const ElfFile *shared, SplitFileFinder *find);

/* Appends SourceFrames, innermost first, or none. `name` is NULL where `system_name` has it all,
 * and `system_name` where there is no linkage name. Only the last frame may lack both. */
void dwarf_units_find(DwarfUnits *units, uint64_t address, GArray *frames);
