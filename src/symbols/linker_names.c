#include "symbols/linker_names.h"

#include "symbols/go_lines.h"
#include "symbols/stubs.h"
#include "unwind/sections.h"
#include "unwind/unwind.h"

#include <inttypes.h>

struct LinkerTables {
    DebugFiles files;
    SymbolTable *code, *data;
    GoLines go;
    Reader text;
    const char *last_symbol; /* a sorted batch finds each symbol many times in a row */
    Names last_names;
};

static void tables_free(void *data)
{
    g_autofree LinkerTables *tables = data;
    g_clear_pointer(&tables->code, symbol_table_free);
    g_clear_pointer(&tables->data, symbol_table_free);
    debug_files_clear(&tables->files);
}

LinkerTables *linker_tables(Module *module, const FileSearch *search)
{
    if (!module_file(module) || !elf_file_is_intact(module_file(module)))
        return NULL;
    LinkerTables *tables = module_data(module, MODULE_SYMBOL_DATA);
    if (!tables) {
        tables = g_new0(LinkerTables, 1);
        debug_files_init(&tables->files, search, module);
        tables->go = go_lines_open(module);
        tables->text = module_section(module, ".text");
        module_set_data(module, MODULE_SYMBOL_DATA, tables, tables_free);
    }
    return tables;
}

const DebugFiles *module_debug_files(Module *module, const FileSearch *search)
{
    const LinkerTables *tables = linker_tables(module, search);
    return tables ? &tables->files : NULL;
}

static Names keep_names(NameCache *names, const char *name)
{
    const char *kept = name_cache_keep(names, name);
    return (Names){kept, kept};
}

static Names function_names(Module *module, LinkerTables *tables, NameCache *names,
                            uint64_t address)
{
    GoFrame go;
    const char *name =
        go_table_find(&tables->go.table, address, &go) ? reader_string(&go.name) : NULL;
    if (name && *name)
        return keep_names(names, name);
    if (!tables->code)
        tables->code = symbol_table_new(&tables->files, SYMBOLS_OF_CODE);
    bool may_be_stub = address - tables->text.address >= tables->text.left;
    if (may_be_stub && (name = plt_target(module, tables->code, address))) {
        g_autofree char *function = name_for_people(name);
        g_autofree char *stub = g_strconcat(function, "@plt", NULL);
        return keep_names(names, stub);
    }
    uint64_t start;
    name = symbol_table_find(tables->code, address, &start);
    if (!name && unwind_function_start(module, address, &start))
        name = vdso_entry_to(module, tables->code, start);
    if (name != tables->last_symbol)
        tables->last_names = name ? name_cache_look_up(names, name) : (Names){0};
    tables->last_symbol = name;
    return tables->last_names;
}

void linker_find_go_frames(const LinkerTables *tables, NameCache *names, uint64_t address,
                           GArray *frames)
{
    if (tables)
        go_lines_find(&tables->go, address, names, frames);
}

bool linker_name_code(Module *module, LinkerTables *tables, NameCache *names, uint64_t address,
                      SourceFrame *frame)
{
    Names found = tables ? function_names(module, tables, names, address) : (Names){0};
    bool named = found.name;
    if (!named) {
        uint64_t start;
        bool has_entry = tables && unwind_function_start(module, address, &start);
        g_autofree char *file = g_path_get_basename(module_path(module));
        g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, file, has_entry ? start : address);
        found = keep_names(names, name);
    }
    *frame = (SourceFrame){found.name, found.system_name, .file = ""};
    return named;
}

const char *linker_find_variable(Module *module, const FileSearch *search, uint64_t address,
                                 uint64_t *offset)
{
    LinkerTables *tables = linker_tables(module, search);
    if (!tables)
        return NULL;
    if (!tables->data)
        tables->data = symbol_table_new(&tables->files, SYMBOLS_OF_DATA);
    uint64_t start;
    const char *symbol = symbol_table_find(tables->data, address, &start);
    if (symbol)
        *offset = address - start;
    return symbol;
}
