/* The symbols that an ELF file exports, looked up as the dynamic linker does: through its hash
 * table, so in a constant time, and with no need for sections. */
#pragma once

#include "elf/elf_file.h"

/* Returns false unless the file defines the symbol. */
bool elf_file_find_export(const ElfFile *file, const char *name, Elf64_Sym *symbol);
