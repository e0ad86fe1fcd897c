/* wcprof's own view of one ELF file that a target maps, shared by all that map it.
 * The contents are untrusted. Counted by reference; for use by one thread. */
#pragma once

#include "elf/elf_file.h"
#include "procfs/image.h"

#include <stdint.h>

typedef struct Module Module;

/* Takes over `file`, which may be NULL. `image` is of a process that maps it, or NULL. */
Module *module_new(const char *path, ElfFile *file, Image *image);
Module *module_ref(Module *module);
void module_unref(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_unref)

bool module_has_one_reference(const Module *module);
/* The process in whose root the module's debug files are to be found, or NULL. */
Image *module_image(const Module *module);

/* These count how often each process maps it, so that no root is kept after its last process. */
void module_note_mapped(Module *module, Image *image);
void module_note_unmapped(Module *module, Image *image);
bool module_is_mapped(const Module *module);
/* Lets go of the file, the image and all that was derived, but for the names. */
void module_release(Module *module);
/* Takes over `file`, which is the one that was released. */
void module_restore(Module *module, ElfFile *file, Image *image);

/* As the target names it, or "[vdso]". */
const char *module_path(const Module *module);
/* In hex; "" if there is none. */
const char *module_build_id(const Module *module);
/* NULL if the file could not be read, is not ELF, or has been released. */
const ElfFile *module_file(const Module *module);
Elf *module_elf(Module *module);
/* The file's bytes at a link-time address, and how many follow in that segment; or NULL. */
const uint8_t *module_bytes_at(Module *module, uint64_t address, size_t *available);

/* Layers above keep what they derive from a module with it, and it is freed with it. */
typedef enum {
    MODULE_NAME_DATA,
    MODULE_DOWNLOAD_DATA,
    /* These go with the file. */
    MODULE_UNWIND_DATA,
    MODULE_SYMBOL_DATA,
    MODULE_DATA_COUNT,
} ModuleDataKind;

void *module_data(const Module *module, ModuleDataKind kind);
void module_set_data(Module *module, ModuleDataKind kind, void *data, GDestroyNotify destroy);
/* Has the unwind and symbol tables made anew. */
void module_forget_tables(Module *module);
