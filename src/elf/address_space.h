/* Which module lies at each address of a process, at one moment. For use by one thread. */
#pragma once

#include "elf/module_store.h"

/* One executable mapping. */
typedef struct {
    uint64_t start, end, offset;
    uint64_t bias;  /* run-time address minus link-time address */
    Module *module; /* NULL for generated code */
} CodeRange;

typedef struct AddressSpace AddressSpace;

/* Keeps its own references to `image` and `maps`. The store must outlive it. */
AddressSpace *address_space_new(ModuleStore *store, Image *image, Maps *maps);
void address_space_free(AddressSpace *space);

Image *address_space_image(const AddressSpace *space);
const Maps *address_space_maps(const AddressSpace *space);

/* NULL if the address is not in executable memory. */
const CodeRange *address_space_find_code(AddressSpace *space, uint64_t address);
/* The code of the lowest module that exports the name, or NULL. */
const CodeRange *address_space_find_export(AddressSpace *space, const char *name,
                                           Elf64_Sym *symbol);
/* The module whose data or bss holds the address, and its link-time form; or NULL. */
Module *address_space_find_data(AddressSpace *space, uint64_t address, uint64_t *link_address);
