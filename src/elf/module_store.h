/* Loads each file once, however many processes map it, and lets go of it when none does.
 * It never waits past a deadline. For use by one thread. */
#pragma once

#include "elf/module.h"
#include "procfs/maps.h"

typedef struct ModuleStore ModuleStore;

ModuleStore *module_store_new(void);
void module_store_free(ModuleStore *store);

/* A new reference to the module behind an executable mapping, or NULL for generated code.
 * It counts as mapped until module_note_unmapped is called for it. */
Module *module_store_get(ModuleStore *store, Image *image, const Maps *maps,
                         const Mapping *mapping);
/* The same for an ELF file that starts at `*start` inside the mapped one, or NULL. */
Module *module_store_get_embedded(ModuleStore *store, Image *image, const Mapping *mapping,
                                  uint64_t *start);

/* The last chance to read a module's file. */
typedef void BeforeRelease(void *context, Module *module);

/* Call it several times a second, while nothing points into what was derived from modules. */
void module_store_tend(ModuleStore *store, BeforeRelease *before_release, void *context);
