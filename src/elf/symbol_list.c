#include "elf/symbol_list.h"

static Elf_Data *section_data(const ElfFile *file, const char *name)
{
    return elf_getdata(elf_file_section_handle(file, name), NULL);
}

static SymbolList list_of(Elf_Data *symbols, Elf_Data *strings)
{
    if (!symbols || symbols->d_type != ELF_T_SYM || !strings || !strings->d_buf)
        return (SymbolList){0};
    return (SymbolList){symbols, strings, MIN(symbols->d_size / sizeof(GElf_Sym), INT_MAX)};
}

/* At most `size` bytes, since a segment may end sooner. */
static Elf_Data *data_at(const ElfFile *file, uint64_t address, uint64_t size, Elf_Type type)
{
    size_t available;
    const uint8_t *bytes = address ? elf_file_bytes_at(file, address, &available) : NULL;
    const uint8_t *start = g_bytes_get_data(file->bytes, NULL);
    return bytes ? elf_getdata_rawchunk(file->elf, bytes - start, MIN(size, available), type)
                 : NULL;
}

/* For a file without section headers. Nothing gives the number of symbols, but another of the
 * dynamic loader's tables follows them. */
static SymbolList list_from_dynamic_segment(const ElfFile *file)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Elf_Data *entries =
        segment ? data_at(file, segment->p_vaddr, segment->p_filesz, ELF_T_DYN) : NULL;
    uint64_t symbols = 0, strings = 0, size = UINT64_MAX;
    GElf_Dyn entry;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
            int64_t tag = entry.d_tag;
            symbols = tag == DT_SYMTAB ? entry.d_un.d_ptr : symbols;
            strings = tag == DT_STRTAB ? entry.d_un.d_ptr : strings;
            bool is_table = tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
                            tag == DT_VERSYM || tag == DT_RELA;
            if (pass && is_table && entry.d_un.d_ptr > symbols)
                size = MIN(size, entry.d_un.d_ptr - symbols);
        }
    return list_of(data_at(file, symbols, size, ELF_T_SYM),
                   data_at(file, strings, UINT64_MAX, ELF_T_BYTE));
}

void elf_file_locate_symbols(ElfFile *file)
{
    file->full_symbols = list_of(section_data(file, ".symtab"), section_data(file, ".strtab"));
    file->dynamic_symbols = list_of(section_data(file, ".dynsym"), section_data(file, ".dynstr"));
    if (!file->dynamic_symbols.count)
        file->dynamic_symbols = list_from_dynamic_segment(file);
}

const char *symbol_list_get(const SymbolList *list, size_t index, GElf_Sym *symbol)
{
    if (index >= list->count || !gelf_getsym(list->symbols, (int)index, symbol) ||
        symbol->st_name >= list->strings->d_size)
        return NULL;
    const char *name = (const char *)list->strings->d_buf + symbol->st_name;
    return *name && memchr(name, '\0', list->strings->d_size - symbol->st_name) ? name : NULL;
}

static bool find_in(const SymbolList *list, const char *name, GElf_Sym *symbol)
{
    for (size_t i = 0; i < list->count; i++)
        if (!g_strcmp0(symbol_list_get(list, i, symbol), name) && symbol->st_shndx != SHN_UNDEF)
            return true;
    return false;
}

bool elf_find_export(const ElfFile *file, const char *name, GElf_Sym *symbol)
{
    return file && find_in(&file->dynamic_symbols, name, symbol);
}

bool elf_find_symbol(const ElfFile *file, const char *name, GElf_Sym *symbol)
{
    return elf_find_export(file, name, symbol) ||
           (file && find_in(&file->full_symbols, name, symbol));
}

bool elf_exports_at(const ElfFile *file, const char *name, uint64_t address)
{
    GElf_Sym symbol;
    for (int i = 0; file && gelf_getsym(file->dynamic_symbols.symbols, i, &symbol); i++)
        if (symbol.st_value == address && symbol.st_shndx != SHN_UNDEF &&
            !g_strcmp0(symbol_list_get(&file->dynamic_symbols, i, &symbol), name))
            return true;
    return false;
}

static SlotTarget target_of(const ElfFile *file, const GElf_Rela *relocation)
{
    GElf_Sym symbol;
    size_t index = GELF_R_SYM(relocation->r_info);
    if (!index)
        return (SlotTarget){.address = relocation->r_addend};
    return (SlotTarget){.name = symbol_list_get(&file->dynamic_symbols, index, &symbol)};
}

SlotTarget elf_slot_target(const ElfFile *file, uint64_t slot)
{
    static const char *const sections[] = {".rela.plt", ".rela.iplt", ".rela.dyn"};
    for (size_t i = 0; file && i < G_N_ELEMENTS(sections); i++) {
        Elf_Data *relocations = section_data(file, sections[i]);
        GElf_Rela relocation;
        for (int j = 0; gelf_getrela(relocations, j, &relocation); j++)
            if (relocation.r_offset == slot)
                return target_of(file, &relocation);
    }
    return (SlotTarget){0};
}
