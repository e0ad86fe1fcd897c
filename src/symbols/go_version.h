/* The version of Go that built a program, which even a stripped one states. */
#pragma once

#include "elf/elf_file.h"

/* The 22 of Go 1.22; 0 for a program in another language, and -1 before Go 1.18. */
int go_minor_version(const ElfFile *file);
