/* Loads each file once, however many processes map it. It never waits past a deadline.
 * For use by one thread. */
#pragma once

#include "elf/module.h"
#include "procfs/maps.h"

typedef struct ModuleStore ModuleStore;

ModuleStore *module_store_new(void);
void module_store_free(ModuleStore *store);

/* A new reference to the module behind an executable mapping, or NULL for generated code. */
Module *module_store_get(ModuleStore *store, Image *image, const Maps *maps,
                         const Mapping *mapping);
