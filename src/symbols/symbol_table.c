#include "symbols/symbol_table.h"

#include "elf/symbol_list.h"
#include "symbols/names.h"
#include "symbols/range_index.h"
#include "unwind/unwind.h"

enum {
    DYNAMIC_LIST,
    FULL_LIST,
    LIST_COUNT,
};

enum {
    MAX_ALIASES = 4096
};

struct SymbolTable {
    Module *module;
    SymbolKind kind;
    SymbolList lists[LIST_COUNT];
    RangeIndex *index; /* to a symbol's place times LIST_COUNT, plus its list */
};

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
    lists[DYNAMIC_LIST] = program->dynamic_symbols;
    if (files->symbols)
        lists[FULL_LIST] = files->symbols->full_symbols;

    /* A program's own .symtab repeats its .dynsym; MiniDebugInfo does not. */
    size_t first = files->symbols == program ? FULL_LIST : DYNAMIC_LIST;
    Elf64_Sym symbol;
    for (size_t list = first; list < LIST_COUNT; list++)
        for (int place = 0; gelf_getsym(lists[list].symbols, place, &symbol); place++)
            if (is_wanted(table, &symbol))
                range_index_add(table->index, symbol.st_value, symbol.st_value + symbol.st_size,
                                (uint64_t)place * LIST_COUNT + list);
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
    return symbol_list_get(list, range->value / LIST_COUNT, symbol);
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
    size_t count = last + 1 - (const AddressRange *)table->index->data;
    for (size_t i = 0; i < MIN(count, MAX_ALIASES) && (last - i)->start == last->start; i++) {
        Elf64_Sym symbol;
        const char *name = (last - i)->end >= end ? symbol_of(table, last - i, &symbol) : NULL;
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
