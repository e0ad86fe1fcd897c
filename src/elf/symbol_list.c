#include "elf/symbol_list.h"

enum {
    LONGEST_CHAIN = 1000
};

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

/* The value of an entry of the dynamic segment, or 0. */
static uint64_t dynamic_value(Elf_Data *entries, int64_t tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_ptr;
    return 0;
}

/* For a file without section headers. Nothing gives the number of symbols, but another of the
 * dynamic loader's tables follows them. */
static SymbolList list_from_dynamic_segment(const ElfFile *file, Elf_Data *entries)
{
    static const int64_t tables[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_RELA};
    uint64_t symbols = dynamic_value(entries, DT_SYMTAB), size = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (dynamic_value(entries, tables[i]) > symbols)
            size = MIN(size, dynamic_value(entries, tables[i]) - symbols);
    return list_of(data_at(file, symbols, size, ELF_T_SYM),
                   data_at(file, dynamic_value(entries, DT_STRTAB), UINT64_MAX, ELF_T_BYTE));
}

void elf_file_locate_symbols(ElfFile *file)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Elf_Data *entries =
        segment ? data_at(file, segment->p_vaddr, segment->p_filesz, ELF_T_DYN) : NULL;
    file->gnu_hash_table = dynamic_value(entries, DT_GNU_HASH);
    file->full_symbols = list_of(section_data(file, ".symtab"), section_data(file, ".strtab"));
    file->dynamic_symbols = list_of(section_data(file, ".dynsym"), section_data(file, ".dynstr"));
    if (!file->dynamic_symbols.count)
        file->dynamic_symbols = list_from_dynamic_segment(file, entries);
}

const char *symbol_list_get(const SymbolList *list, size_t index, GElf_Sym *symbol)
{
    if (index >= list->count || !gelf_getsym(list->symbols, (int)index, symbol) ||
        symbol->st_name >= list->strings->d_size)
        return NULL;
    const char *name = (const char *)list->strings->d_buf + symbol->st_name;
    return *name && memchr(name, '\0', list->strings->d_size - symbol->st_name) ? name : NULL;
}

static bool defines(const SymbolList *list, size_t index, const char *name, GElf_Sym *symbol)
{
    return !g_strcmp0(symbol_list_get(list, index, symbol), name) && symbol->st_shndx != SHN_UNDEF;
}

static uint64_t hash_word(const ElfFile *file, uint64_t index)
{
    uint32_t word = 0;
    size_t available;
    const uint8_t *bytes = elf_file_bytes_at(file, file->gnu_hash_table + 4 * index, &available);
    if (bytes && available >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word;
}

static bool find_by_hash(const ElfFile *file, const char *name, GElf_Sym *symbol)
{
    uint64_t bucket_count = hash_word(file, 0), first = hash_word(file, 1);
    uint64_t buckets = 4 + 2 * hash_word(file, 2);
    /* GLib's hash of ASCII is the same function. */
    uint64_t index = bucket_count ? hash_word(file, buckets + g_str_hash(name) % bucket_count) : 0;
    for (int i = 0; index && index >= first && i < LONGEST_CHAIN; i++, index++) {
        if (defines(&file->dynamic_symbols, index, name, symbol))
            return true;
        if (hash_word(file, buckets + bucket_count + index - first) & 1)
            break;
    }
    return false;
}

static bool find_in(const SymbolList *list, const char *name, GElf_Sym *symbol)
{
    for (size_t i = 0; i < list->count; i++)
        if (defines(list, i, name, symbol))
            return true;
    return false;
}

bool elf_find_export(const ElfFile *file, const char *name, GElf_Sym *symbol)
{
    return file && (file->gnu_hash_table ? find_by_hash(file, name, symbol)
                                         : find_in(&file->dynamic_symbols, name, symbol));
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
