/* The global variable that holds an address. */
#pragma once

#include "elf/address_space.h"
#include "symbols/symbols.h"

typedef struct {
    const char *name; /* any bytes, which live as long as the module; NULL if there is none */
    uint64_t offset;
} Variable;

/* `space` may be NULL. */
static inline Variable variable_at(Symbolizer *symbolizer, AddressSpace *space, uint64_t address)
{
    Variable variable = {0};
    uint64_t link_address;
    Module *module = space ? address_space_find_data(space, address, &link_address) : NULL;
    if (module)
        variable.name = symbolize_data(symbolizer, module, link_address, &variable.offset);
    return variable;
}
