/* Where the dynamic loader points the slots that PLT stubs and -fno-plt calls go through. */
#pragma once

#include "elf/module.h"

typedef struct {
    const char *name; /* of the function imported; it lives as long as the module */
    uint64_t address; /* without a name: the module's own function, or its ifunc resolver */
} Link;

/* All zero if no relocation fills the slot. */
Link module_link(Module *module, uint64_t slot);
/* Whether the module exports the function at `address` under that name. */
bool module_exports(Module *module, const char *name, uint64_t address);
