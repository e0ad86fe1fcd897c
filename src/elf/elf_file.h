/* An untrusted ELF file in memory. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

/* .dynsym or .symtab; see symbol_list.h. */
typedef struct {
    Elf_Data *symbols, *strings;
    size_t count;
} SymbolList;

typedef struct {
    GBytes *bytes;
    Elf *elf;
    char *build_id;       /* in hex; "" if there is none */
    GArray *segments;     /* of GElf_Phdr, each cut to what the file holds */
    GHashTable *sections; /* by name */
    GBytes *first_bytes;  /* a copy, to notice changes by */
    SymbolList dynamic_symbols, full_symbols;
    uint64_t gnu_hash_table; /* its address, or 0 */
} ElfFile;

/* Takes over `bytes`. Returns NULL if they are NULL, or not ELF of this machine's kind. */
ElfFile *elf_file_new(GBytes *bytes);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* In hex; "" if it is too long to be one. The caller frees it. */
char *build_id_text(const uint8_t *bytes, size_t size);

/* False once the file has been overwritten in place, as cp does it. */
bool elf_file_is_intact(const ElfFile *file);

/* The first segment of a type, or NULL. */
const GElf_Phdr *elf_file_segment(const ElfFile *file, uint32_t type);
/* The loadable segment that holds a link-time address, bss included; or NULL. */
const GElf_Phdr *elf_file_segment_at(const ElfFile *file, uint64_t address);
/* The bytes at a link-time address, and how many follow in that segment; or NULL. */
const uint8_t *elf_file_bytes_at(const ElfFile *file, uint64_t address, size_t *available);

/* NULL unless the section has contents in this file. */
const GElf_Shdr *elf_file_section_header(const ElfFile *file, const char *name);
/* The same section as libelf knows it, or NULL. */
Elf_Scn *elf_file_section_handle(const ElfFile *file, const char *name);
/* The contents of a section, decompressed if need be, which last as long as the file; or NULL. */
const uint8_t *elf_file_section(const ElfFile *file, const char *name, size_t *size);
