/* Locates the unwind tables in a process's memory, from the program headers that lie there too. */
#pragma once

#include "capture/memory.h"
#include "capture/ptrace/walk.h"

/* Of WalkTable. Code that has no search table is left out. */
GArray *walk_tables_find(const Memory *memory);
