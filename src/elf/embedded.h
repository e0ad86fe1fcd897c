/* Libraries that are mapped from inside another file: an archive that stores them uncompressed, or
 * a program that carries them at its end. */
#pragma once

#include "elf/elf_file.h"
#include "procfs/maps.h"

/* Both are for an ELF file that starts at offset `start` of the mapped one. */
bool segment_is_mapped(const GElf_Phdr *segment, uint64_t start, const Mapping *mapping);
/* The segment that an executable mapping shows, or NULL. */
const GElf_Phdr *mapped_segment(const ElfFile *file, uint64_t start, const Mapping *mapping);

/* The ELF file within `container` whose code the mapping shows, and where it starts; or NULL.
 * Takes over `container`, which may be NULL. */
ElfFile *embedded_file_new(GBytes *container, const Mapping *mapping, uint64_t *start);
