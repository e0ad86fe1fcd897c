/* An ELF file's symbols and relocations, as libelf reads them. Addresses are link-time addresses,
 * names live as long as the file, and a file that is NULL has no symbols. */
#pragma once

#include "elf/elf_file.h"

/* Symbol `index` of a list. Returns its name, or NULL if it has none or there is no such symbol. */
const char *symbol_list_get(const SymbolList *list, size_t index, GElf_Sym *symbol);

/* Finds a symbol that the file defines in .dynsym, even without section headers. */
bool elf_find_export(const ElfFile *file, const char *name, GElf_Sym *symbol);
/* Whether any version of the exported name stands for this address. */
bool elf_exports_at(const ElfFile *file, const char *name, uint64_t address);

/* Where the dynamic loader points a slot that PLT stubs and -fno-plt calls go through. */
typedef struct {
    const char *name; /* of the function imported */
    uint64_t address; /* without a name: the file's own function, or its ifunc resolver */
} SlotTarget;

/* All zero if no relocation fills the slot. */
SlotTarget elf_slot_target(const ElfFile *file, uint64_t slot);

/* For elf_file_new. */
void elf_file_locate_symbols(ElfFile *file);
