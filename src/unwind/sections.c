#include "unwind/sections.h"

static const Reader missing = {.failed = true};

Reader module_reader(Module *module, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = module_bytes_at(module, address, &size);
    return bytes ? (Reader){bytes, size, address, false} : missing;
}

Reader module_segment(Module *module, uint32_t type)
{
    const ElfFile *file = module_file(module);
    const GElf_Phdr *segment = file ? elf_file_segment(file, type) : NULL;
    if (!segment)
        return missing;
    Reader rest = module_reader(module, segment->p_vaddr);
    return reader_take(&rest, segment->p_filesz);
}

Reader module_section(Module *module, const char *name)
{
    const ElfFile *file = module_file(module);
    size_t size;
    const uint8_t *bytes = file ? elf_file_section(file, name, &size) : NULL;
    if (!bytes)
        return missing;
    return (Reader){bytes, size, elf_file_section_header(file, name)->sh_addr, false};
}

Code module_code(Module *module, uint64_t address)
{
    const ElfFile *file = module_file(module);
    const GElf_Phdr *segment = file ? elf_file_segment_at(file, address) : NULL;
    Reader bytes = segment ? module_reader(module, segment->p_vaddr) : missing;
    return (Code){bytes.address, bytes.left, bytes.next};
}

uint64_t module_entry_point(Module *module)
{
    GElf_Ehdr header;
    return gelf_getehdr(module_elf(module), &header) ? header.e_entry : 0;
}
