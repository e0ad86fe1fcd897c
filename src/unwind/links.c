#include "unwind/links.h"

#include "unwind/sections.h"

static bool take_record(Reader *list, void *record, size_t size)
{
    Reader bytes = reader_take(list, size);
    if (bytes.left)
        memcpy(record, bytes.next, size);
    return bytes.left;
}

static const char *dynamic_name(Module *module, const Elf64_Sym *symbol)
{
    Reader strings = reader_from(module_section(module, ".dynstr"), symbol->st_name);
    const char *name = reader_string(&strings);
    return name && *name ? name : NULL;
}

static Link link_of(Module *module, const Elf64_Rela *relocation)
{
    Elf64_Sym symbol;
    size_t index = ELF64_R_SYM(relocation->r_info);
    if (!index)
        return (Link){.address = relocation->r_addend};
    Reader list = reader_from(module_section(module, ".dynsym"), index * sizeof symbol);
    return (Link){take_record(&list, &symbol, sizeof symbol) ? dynamic_name(module, &symbol) : NULL,
                  0};
}

Link module_link(Module *module, uint64_t slot)
{
    static const char *const sections[] = {".rela.plt", ".rela.iplt", ".rela.dyn"};
    Elf64_Rela relocation;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        for (Reader list = module_section(module, sections[i]);
             take_record(&list, &relocation, sizeof relocation);)
            if (relocation.r_offset == slot)
                return link_of(module, &relocation);
    return (Link){0};
}

bool module_exports(Module *module, const char *name, uint64_t address)
{
    Elf64_Sym symbol;
    for (Reader list = module_section(module, ".dynsym");
         take_record(&list, &symbol, sizeof symbol);)
        if (symbol.st_value == address && symbol.st_shndx != SHN_UNDEF &&
            g_strcmp0(dynamic_name(module, &symbol), name) == 0)
            return true;
    return false;
}
