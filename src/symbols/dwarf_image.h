/* Gives libdw only the sections that names need, already inflated. Left to itself it would inflate
 * them all, the location lists too, and more slowly. For a worker: nothing here is ever freed. */
#pragma once

#include "base/fd.h"
#include "elf/elf_file.h"

#include <elfutils/libdw.h>

/* NULL if the file has no DWARF. The file must outlive the result. */
Dwarf *dwarf_image_open(const ElfFile *file);

/* A .dwo file or a .dwp package, written to memory, since libdw takes those only by descriptor. */
typedef struct SplitImage SplitImage;

SplitImage *split_image_new(const ElfFile *file);
/* A descriptor, which the image keeps, that now reads as the .dwo file of that unit; or -1. */
Fd split_image_select(SplitImage *image, uint64_t unit_id);
bool split_image_is_package(const SplitImage *image);
void split_image_close(SplitImage *image);
