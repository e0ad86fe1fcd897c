/* wcprof's own view of one ELF file that a target maps, shared by all that map it.
 * The contents are untrusted. Counted by reference; for use by one thread. */
#pragma once

#include "elf/elf_file.h"
#include "procfs/image.h"

#include <stdint.h>

typedef struct Module Module;

/* Takes over `file`, which may be NULL. `image` is of a process that maps it. */
Module *module_new(const char *path, ElfFile *file, Image *image);
Module *module_ref(Module *module);
void module_unref(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_unref)

bool module_has_one_reference(const Module *module);
/* The process in whose root the module's debug files are to be found. */
Image *module_image(const Module *module);

/* As the target names it, or "[vdso]". */
const char *module_path(const Module *module);
/* In hex; "" if there is none. */
const char *module_build_id(const Module *module);
/* NULL if the file could not be read or is not ELF. */
const ElfFile *module_file(const Module *module);
Elf *module_elf(Module *module);
/* The file's bytes at a link-time address, and how many follow in that segment; or NULL. */
const uint8_t *module_bytes_at(Module *module, uint64_t address, size_t *available);

/* Layers above keep what they derive from a module with it, and it is freed with it. */
typedef enum {
    MODULE_UNWIND_DATA,
    MODULE_SYMBOL_DATA,
    MODULE_DATA_COUNT,
} ModuleDataKind;

void *module_data(const Module *module, ModuleDataKind kind);
void module_set_data(Module *module, ModuleDataKind kind, void *data, GDestroyNotify destroy);
