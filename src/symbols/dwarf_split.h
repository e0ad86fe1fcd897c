/* Split DWARF: a unit whose entries are in a .dwo file, or in a .dwp package of many. */
#pragma once

#include "symbols/dwarf_unit.h"

/* The unit in `file` that completes `skeleton`, for the caller to free; or NULL. */
DwarfUnit *dwarf_split_unit(DwarfFile *file, DwarfUnit *skeleton);
