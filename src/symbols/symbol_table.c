#include "symbols/symbol_table.h"

#include "symbols/dwarf_file.h"
#include "symbols/names.h"
#include "symbols/range_index.h"
#include "unwind/sections.h"
#include "unwind/unwind.h"

/* .dynsym or .symtab. */
typedef struct {
    Reader symbols, strings;
} SymbolList;

enum {
    DYNAMIC_LIST,
    FULL_LIST,
    LIST_COUNT,
};

struct SymbolTable {
    Module *module;
    SymbolKind kind;
    SymbolList lists[LIST_COUNT];
    RangeIndex *index; /* to a symbol's place times LIST_COUNT, plus its list */
};

static bool read_symbol(const SymbolList *list, size_t place, Elf64_Sym *symbol)
{
    if (place >= list->symbols.left / sizeof *symbol)
        return false;
    memcpy(symbol, list->symbols.next + place * sizeof *symbol, sizeof *symbol);
    return true;
}

static const char *name_in(const SymbolList *list, const Elf64_Sym *symbol)
{
    Reader strings = reader_from(list->strings, symbol->st_name);
    const char *name = reader_string(&strings);
    return name && *name ? name : NULL;
}

/* For a file without section headers. Nothing gives the number of symbols, but another of the
 * dynamic loader's tables follows them. */
static SymbolList list_from_dynamic_segment(Module *module)
{
    uint64_t symbols = 0, strings = 0, size = UINT64_MAX;
    Reader segment = module_segment(module, PT_DYNAMIC);
    for (int pass = 0; pass < 2; pass++)
        for (Reader entries = segment; entries.left;) {
            uint64_t tag = reader_unsigned(&entries, 8), value = reader_unsigned(&entries, 8);
            symbols = tag == DT_SYMTAB ? value : symbols;
            strings = tag == DT_STRTAB ? value : strings;
            bool is_table = tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
                            tag == DT_VERSYM || tag == DT_RELA;
            if (pass && is_table && value > symbols)
                size = MIN(size, value - symbols);
        }
    Reader rest = module_reader(module, symbols);
    return (SymbolList){reader_take(&rest, symbols ? size : 0), module_reader(module, strings)};
}

static bool is_wanted(const SymbolTable *table, const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !symbol->st_name)
        return false;
    if (table->kind == SYMBOLS_OF_DATA)
        return type == STT_OBJECT;
    /* Assembly often gives its functions no type. */
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
}

SymbolTable *symbol_table_new(const DebugFiles *files, SymbolKind kind)
{
    const ElfFile *program = module_file(files->module);
    SymbolTable *table = g_new(SymbolTable, 1);
    *table = (SymbolTable){files->module, kind, .index = range_index_new()};
    SymbolList *lists = table->lists;
    lists[DYNAMIC_LIST] = (SymbolList){elf_section_reader(program, ".dynsym"),
                                       elf_section_reader(program, ".dynstr")};
    if (!lists[DYNAMIC_LIST].symbols.left)
        lists[DYNAMIC_LIST] = list_from_dynamic_segment(files->module);
    if (files->symbols)
        lists[FULL_LIST] = (SymbolList){elf_section_reader(files->symbols, ".symtab"),
                                        elf_section_reader(files->symbols, ".strtab")};

    /* A program's own .symtab repeats its .dynsym; MiniDebugInfo does not. */
    size_t first = files->symbols == program ? FULL_LIST : DYNAMIC_LIST;
    Elf64_Sym symbol;
    for (size_t list = first; list < LIST_COUNT; list++)
        for (size_t place = 0; read_symbol(&lists[list], place, &symbol); place++)
            if (is_wanted(table, &symbol))
                range_index_add(table->index, symbol.st_value, symbol.st_value + symbol.st_size,
                                place * LIST_COUNT + list);
    range_index_sort(table->index);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    g_array_unref(table->index);
    g_free(table);
}

static const char *symbol_of(const SymbolTable *table, const AddressRange *range, Elf64_Sym *symbol)
{
    const SymbolList *list = &table->lists[range->value % LIST_COUNT];
    return read_symbol(list, range->value / LIST_COUNT, symbol) ? name_in(list, symbol) : NULL;
}

/* Lower is better: `read` before `__read` before `__GI___libc_read`, and `free` before `cfree`. */
static uint64_t alias_rank(const char *name, const Elf64_Sym *symbol)
{
    bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    if (g_str_has_prefix(name, "__vdso_")) /* tells it from libc's function, which calls it */
        return 0;
    return (uint64_t)is_local << 48 | (uint64_t)(uint8_t)strspn(name, "_") << 40 |
           (uint32_t)strcspn(name, "@");
}

/* Among the symbols that start where `last` does and reach as far as `end`. */
static const char *best_alias(const SymbolTable *table, const AddressRange *last, uint64_t end)
{
    const char *best = NULL;
    uint64_t best_rank = UINT64_MAX;
    for (const AddressRange *range = last; range && range->start == last->start;
         range = range_index_find_next(table->index, end - 1, range)) {
        Elf64_Sym symbol;
        const char *name = symbol_of(table, range, &symbol);
        if (name && alias_rank(name, &symbol) <= best_rank) {
            best = name;
            best_rank = alias_rank(name, &symbol);
        }
    }
    return best;
}

/* A function that has no size reaches as far as its unwind entry. Without one it reaches to the
 * next symbol of its section, but only in a table from which none has been stripped. */
static bool sizeless_holds(const SymbolTable *table, const AddressRange *range, uint64_t address)
{
    uint64_t entry_start;
    if (table->kind != SYMBOLS_OF_CODE || range->end != range->start)
        return false;
    if (unwind_function_start(table->module, address, &entry_start))
        return entry_start <= range->start;
    Elf64_Sym symbol;
    GElf_Shdr section;
    return range->value % LIST_COUNT == FULL_LIST && symbol_of(table, range, &symbol) &&
           gelf_getshdr(elf_getscn(module_elf(table->module), symbol.st_shndx), &section) &&
           range->start >= section.sh_addr && address - section.sh_addr < section.sh_size;
}

const char *symbol_table_find(const SymbolTable *table, uint64_t address, uint64_t *start)
{
    const AddressRange *range = range_index_find(table->index, address);
    uint64_t end = address + 1;
    if (!range) {
        range = range_index_floor(table->index, address);
        if (!range || !sizeless_holds(table, range, address))
            return NULL;
        end = range->end;
    }
    *start = range->start;
    return best_alias(table, range, end);
}
