#include "symbols/symbols.h"

#include "base/clock.h"
#include "symbols/debug_info.h"
#include "symbols/dwarf_file.h"
#include "symbols/perf_map.h"
#include "symbols/stubs.h"
#include "unwind/go_table.h"
#include "unwind/unwind.h"

#include <inttypes.h>

struct Symbolizer {
    FileSearch search;
    GArray *frames; /* of the last look-up */
};

/* What is kept with a module. Each part is made when first needed. */
typedef struct {
    NameCache *names;
    DebugFiles files;
    SymbolTable *code, *data;
    DebugInfo *info;
} ModuleSymbols;

struct JitMap {
    Image *image;
    NameCache *names;
    PerfMap *lines;
    int64_t loaded_ns, load_cost_ns;
};

Symbolizer *symbolizer_new(const SymbolOptions *options)
{
    Symbolizer *symbolizer = g_new(Symbolizer, 1);
    symbolizer->frames = g_array_new(FALSE, TRUE, sizeof(SourceFrame));
    symbolizer->search = (FileSearch){
        .loader = file_loader_new(),
        .directories = g_strdupv(options->debug_dirs),
        .debuginfod = options->debuginfod ? debuginfod_new(options->on_progress) : NULL,
    };
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    file_loader_free(symbolizer->search.loader);
    g_strfreev(symbolizer->search.directories);
    g_clear_pointer(&symbolizer->search.debuginfod, debuginfod_free);
    g_array_unref(symbolizer->frames);
    g_free(symbolizer);
}

static void module_symbols_free(void *data)
{
    g_autofree ModuleSymbols *symbols = data;
    g_clear_pointer(&symbols->info, debug_info_free);
    g_clear_pointer(&symbols->code, symbol_table_free);
    g_clear_pointer(&symbols->data, symbol_table_free);
    debug_files_clear(&symbols->files);
    name_cache_free(symbols->names);
}

static ModuleSymbols *symbols_of(Module *module)
{
    ModuleSymbols *symbols = module_data(module, MODULE_SYMBOL_DATA);
    if (!symbols) {
        symbols = g_new0(ModuleSymbols, 1);
        symbols->names = name_cache_new();
        module_set_data(module, MODULE_SYMBOL_DATA, symbols, module_symbols_free);
    }
    return symbols;
}

/* False if there is nothing to read, or no longer what the target ran. */
static bool open_files(Symbolizer *symbolizer, Module *module, ModuleSymbols *symbols)
{
    if (!module_file(module) || !elf_file_is_intact(module_file(module)))
        return false;
    if (!symbols->files.module)
        debug_files_init(&symbols->files, &symbolizer->search, module);
    return true;
}

static Names keep_names(ModuleSymbols *symbols, const char *name)
{
    const char *kept = name_cache_keep(symbols->names, name);
    return (Names){kept, kept};
}

/* The name of the function as a whole, by all means but DWARF. */
static Names linker_names(Module *module, ModuleSymbols *symbols, uint64_t address)
{
    if (!symbols->code)
        symbols->code = symbol_table_new(&symbols->files, SYMBOLS_OF_CODE);
    GoTable go_table = go_table_open(module); /* which even a stripped Go program has */
    GoFrame go;
    const char *name = go_table_find(&go_table, address, &go) ? reader_string(&go.name) : NULL;
    if (name && *name)
        return keep_names(symbols, name);
    if ((name = plt_target(module, symbols->code, address))) {
        g_autofree char *function = name_for_people(name);
        g_autofree char *stub = g_strconcat(function, "@plt", NULL);
        return keep_names(symbols, stub);
    }
    uint64_t start;
    name = symbol_table_find(symbols->code, address, &start);
    if (!name && unwind_function_start(module, address, &start))
        name = vdso_entry_to(module, symbols->code, start);
    return name ? name_cache_look_up(symbols->names, name) : (Names){0};
}

static Names offset_names(Module *module, ModuleSymbols *symbols, uint64_t offset)
{
    g_autofree char *file = g_path_get_basename(module_path(module));
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, file, offset);
    return keep_names(symbols, name);
}

SourceFrames symbolize_code(Symbolizer *symbolizer, Module *module, uint64_t address)
{
    ModuleSymbols *symbols = symbols_of(module);
    GArray *frames = g_array_set_size(symbolizer->frames, 0);
    bool readable = open_files(symbolizer, module, symbols);
    if (readable && symbols->files.dwarf) {
        if (!symbols->info)
            symbols->info = debug_info_new(&symbols->files, symbols->names);
        debug_info_find(symbols->info, &symbolizer->search, address, frames);
    }
    if (!frames->len)
        g_array_append_vals(frames, &(SourceFrame){.file = ""}, 1);

    /* The linker knows a function's public alias, where DWARF has its private name. */
    SourceFrame *outer = &g_array_index(frames, SourceFrame, frames->len - 1);
    Names names = readable ? linker_names(module, symbols, address) : (Names){0};
    bool named = names.name || outer->name;
    if (!named) {
        uint64_t start;
        bool has_entry = readable && unwind_function_start(module, address, &start);
        names = offset_names(module, symbols, has_entry ? start : address);
    }
    if (names.name) {
        outer->name = names.name;
        outer->system_name = names.system_name;
    }
    return (SourceFrames){named, frames->len, (const void *)frames->data};
}

const char *symbolize_data(Symbolizer *symbolizer, Module *module, uint64_t address,
                           uint64_t *offset)
{
    ModuleSymbols *symbols = symbols_of(module);
    if (!open_files(symbolizer, module, symbols))
        return NULL;
    if (!symbols->data)
        symbols->data = symbol_table_new(&symbols->files, SYMBOLS_OF_DATA);
    uint64_t start;
    const char *symbol = symbol_table_find(symbols->data, address, &start);
    if (!symbol)
        return NULL;
    *offset = address - start;
    return name_cache_look_up(symbols->names, symbol).name;
}

JitMap *jit_map_new(Image *image)
{
    JitMap *map = g_rc_box_new(JitMap);
    *map = (JitMap){image_ref(image), name_cache_new(), perf_map_new(), 0, 0};
    return map;
}

JitMap *jit_map_ref(JitMap *map)
{
    return g_rc_box_acquire(map);
}

static void jit_map_clear(void *data)
{
    JitMap *map = data;
    g_clear_pointer(&map->image, image_unref);
    name_cache_free(map->names);
    perf_map_free(map->lines);
}

void jit_map_unref(JitMap *map)
{
    g_rc_box_release_full(map, jit_map_clear);
}

/* It keeps to a tenth of the time, even where the file must be copied. */
static void reload_if_older(Symbolizer *symbolizer, JitMap *map, int64_t age_ns)
{
    int64_t begun_ns = clock_now_ns();
    if (!map->image || begun_ns - map->loaded_ns < MAX(age_ns, 10 * map->load_cost_ns))
        return;
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", map->image->inner_pid);
    FileFacts facts;
    g_autoptr(GBytes) text =
        file_load(symbolizer->search.loader, map->image->root_fd, path, &facts);
    if (text && (facts.owner == map->image->uid || facts.owner == 0)) /* anyone can write to /tmp */
        perf_map_update(map->lines, g_steal_pointer(&text));
    map->loaded_ns = begun_ns;
    map->load_cost_ns = clock_now_ns() - begun_ns;
}

void jit_map_refresh(Symbolizer *symbolizer, JitMap *map)
{
    reload_if_older(symbolizer, map, 100 * NS_PER_MS);
}

void jit_map_seal(Symbolizer *symbolizer, JitMap *map)
{
    map->load_cost_ns = 0;
    if (map->loaded_ns)
        reload_if_older(symbolizer, map, 0);
    g_clear_pointer(&map->image, image_unref);
}

SourceFrames symbolize_jit(Symbolizer *symbolizer, JitMap *map, uint64_t address)
{
    SourceFrame *frame = (void *)g_array_set_size(symbolizer->frames, 1)->data;
    reload_if_older(symbolizer, map, 0);
    bool named = perf_map_find(map->lines, address, map->names, frame);
    if (!named) {
        g_autofree char *text = g_strdup_printf("[jit]+0x%" PRIx64, address);
        const char *name = name_cache_keep(map->names, text);
        *frame = (SourceFrame){.name = name, .system_name = name, .file = ""};
    }
    return (SourceFrames){named, 1, frame};
}
