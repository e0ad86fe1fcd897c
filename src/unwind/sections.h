/* The parts of a module that unwinding reads. Each is an empty, failed reader if it is missing. */
#pragma once

#include "arch/instruction.h"
#include "elf/module.h"
#include "unwind/reader.h"

/* From a link-time address to the end of its segment. */
Reader module_reader(Module *module, uint64_t address);
Reader module_segment(Module *module, uint32_t type);
/* Decompressed, if need be. */
Reader module_section(Module *module, const char *name);
/* The whole segment that holds a link-time address; of size 0 if none does. */
Code module_code(Module *module, uint64_t address);
/* Where the kernel starts it; 0 if nowhere. */
uint64_t module_entry_point(Module *module);
