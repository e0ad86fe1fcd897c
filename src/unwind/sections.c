#include "unwind/sections.h"

#include <gelf.h>

enum {
    MAX_INFLATED_SIZE = 256 << 20
};

static const Reader missing = {.failed = true};

Reader module_reader(Module *module, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = module_bytes_at(module, address, &size);
    return bytes ? (Reader){bytes, size, address, false} : missing;
}

Reader module_segment(Module *module, uint32_t type)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(module_elf(module), i, &header); i++)
        if (header.p_type == type) {
            Reader rest = module_reader(module, header.p_vaddr);
            return reader_take(&rest, header.p_filesz);
        }
    return missing;
}

static Reader section_bytes(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (Reader){data->d_buf, data->d_size, 0, false} : missing;
}

static Reader inflate_section(Elf_Scn *section, const GElf_Shdr *header)
{
    if (header->sh_flags & SHF_COMPRESSED) {
        GElf_Chdr packed;
        if (!gelf_getchdr(section, &packed) || packed.ch_size > MAX_INFLATED_SIZE ||
            elf_compress(section, 0, 0) < 0)
            return missing;
    }
    /* The older form, in a section named .zdebug_*: "ZLIB", then a big-endian size. */
    Reader bytes = section_bytes(section);
    if (bytes.left >= 4 && memcmp(bytes.next, "ZLIB", 4) == 0) {
        bytes = reader_from(bytes, 4);
        if (GUINT64_FROM_BE(reader_unsigned(&bytes, 8)) > MAX_INFLATED_SIZE ||
            elf_compress_gnu(section, 0, 0) < 0)
            return missing;
    }
    return section_bytes(section);
}

Reader module_section(Module *module, const char *name)
{
    Elf *elf = module_elf(module);
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) < 0)
        return missing;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) != 0)
            continue;
        if (!(header.sh_flags & SHF_ALLOC))
            return inflate_section(section, &header);
        Reader rest = module_reader(module, header.sh_addr);
        return reader_take(&rest, header.sh_size);
    }
    return missing;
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
