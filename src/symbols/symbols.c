#include "symbols/symbolizer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "symbols/linker_names.h"
#include "symbols/module_names.h"

enum {
    MOST_WORKERS = 8,
    LONGEST_IDLE_S = 5,
};

/* A module that has a worker. */
typedef struct {
    Module *module;
    int64_t used_ns;
} WorkerUse;

struct Symbolizer {
    FileSearch search;
    void (*on_progress)(const char *message);
    GArray *workers; /* the one used last is last */
};

/* A downloaded debug file is a module of its own, so that it needs nothing of the target's. */
typedef struct {
    bool is_awaited;
    Module *module; /* NULL if there is none, or not yet */
} Downloaded;

bool debug_dirs_check(char **directories, GError **error)
{
    for (char **directory = directories; directory && *directory; directory++)
        if (!g_file_test(*directory, G_FILE_TEST_IS_DIR))
            return fail_usage(error, "--debug-dir takes a directory, and '%s' is none", *directory);
    return true;
}

Symbolizer *symbolizer_new(const SymbolOptions *options)
{
    Symbolizer *symbolizer = g_new(Symbolizer, 1);
    *symbolizer = (Symbolizer){
        .search.loader = file_loader_new(),
        .search.directories = g_strdupv(options->debug_dirs),
        .search.debuginfod = options->debuginfod ? debuginfod_new(options->on_progress) : NULL,
        .search.awaits_downloads = true,
        .on_progress = options->on_progress,
        .workers = g_array_new(FALSE, FALSE, sizeof(WorkerUse)),
    };
    return symbolizer;
}

const FileSearch *symbolizer_search(const Symbolizer *symbolizer)
{
    return &symbolizer->search;
}

void symbolizer_await_downloads(Symbolizer *symbolizer, bool awaits)
{
    symbolizer->search.awaits_downloads = awaits;
}

static ModuleNames *names_of(Symbolizer *symbolizer, Module *module)
{
    return module_names(module, &symbolizer->search);
}

static WorkerUse *worker_at(const Symbolizer *symbolizer, size_t index)
{
    return &g_array_index(symbolizer->workers, WorkerUse, index);
}

static void end_worker(Symbolizer *symbolizer, size_t index)
{
    g_autoptr(Module) module = worker_at(symbolizer, index)->module;
    module_names_end_worker(names_of(symbolizer, module));
    g_array_remove_index(symbolizer->workers, index);
}

void symbolizer_free(Symbolizer *symbolizer)
{
    while (symbolizer->workers->len)
        end_worker(symbolizer, 0);
    g_array_unref(symbolizer->workers);
    file_loader_free(symbolizer->search.loader);
    g_strfreev(symbolizer->search.directories);
    g_clear_pointer(&symbolizer->search.debuginfod, debuginfod_free);
    g_free(symbolizer);
}

static DebugInfoState collect(Symbolizer *symbolizer, Module *module, bool patient)
{
    static const char *const troubles[] = {
        [DEBUG_INFO_CRASHED] = "its reader failed",
        [DEBUG_INFO_OVERDUE] = "reading it did not end in time",
        [DEBUG_INFO_NOT_CONFINED] = "its reader cannot be confined without seccomp and /proc",
    };
    DebugInfoState state = module_names_collect(names_of(symbolizer, module), patient);
    if (troubles[state] && symbolizer->on_progress) {
        g_autofree char *path = text_printable(module_path(module));
        g_autofree char *message =
            g_strdup_printf("no lines or inlined frames from the debug information of %s: %s", path,
                            troubles[state]);
        symbolizer->on_progress(message);
    }
    return state;
}

/* A worker holds its files open, and a copy of the memory that wcprof had when it started. */
static void end_idle_workers(Symbolizer *symbolizer)
{
    int64_t idle_since_ns = clock_now_ns() - LONGEST_IDLE_S * NS_PER_S;
    for (size_t i = symbolizer->workers->len; i--;) {
        const WorkerUse *use = worker_at(symbolizer, i);
        if (collect(symbolizer, use->module, false) != DEBUG_INFO_BUSY &&
            (!module_file(use->module) || use->used_ns < idle_since_ns ||
             symbolizer->workers->len - i > MOST_WORKERS))
            end_worker(symbolizer, i);
    }
}

static void begin(Symbolizer *symbolizer, Module *module)
{
    if (!module_names_begin(names_of(symbolizer, module)))
        return;
    WorkerUse use = {module_ref(module), clock_now_ns()};
    for (size_t i = symbolizer->workers->len; i--;)
        if (worker_at(symbolizer, i)->module == module) {
            module_unref(module);
            g_array_remove_index(symbolizer->workers, i);
        }
    g_array_append_val(symbolizer->workers, use);
    if (symbolizer->workers->len > MOST_WORKERS)
        end_idle_workers(symbolizer);
}

void symbolizer_tend(Symbolizer *symbolizer)
{
    end_idle_workers(symbolizer);
    file_loader_end_recovered(symbolizer->search.loader);
    if (symbolizer->search.debuginfod)
        debuginfod_tend(symbolizer->search.debuginfod);
}

void symbolizer_name_expected(void *symbolizer, Module *module)
{
    if (module_data(module, MODULE_NAME_DATA))
        begin(symbolizer, module);
}

static void downloaded_free(void *data)
{
    g_autofree Downloaded *downloaded = data;
    g_clear_pointer(&downloaded->module, module_unref);
}

/* The download begins at a module's first address, so that it is ready by the end. */
static Downloaded *downloaded_for(Symbolizer *symbolizer, Module *module)
{
    const FileSearch *search = &symbolizer->search;
    Downloaded *downloaded = module_data(module, MODULE_DOWNLOAD_DATA);
    if (downloaded || !search->debuginfod)
        return downloaded;
    const DebugFiles *files = module_debug_files(module, search);
    downloaded = g_new0(Downloaded, 1);
    downloaded->is_awaited =
        *module_build_id(module) && (!files || !files->dwarf || files->shared_dwarf_is_coming);
    module_set_data(module, MODULE_DOWNLOAD_DATA, downloaded, downloaded_free);
    return downloaded;
}

static Download fetch(Symbolizer *symbolizer, const Module *module, bool patient)
{
    g_autofree char *name = g_path_get_basename(module_path(module));
    return debuginfod_fetch(symbolizer->search.debuginfod, module_build_id(module), name, patient);
}

static void adopt_download(Symbolizer *symbolizer, Module *module, Downloaded *downloaded)
{
    const FileSearch *search = &symbolizer->search;
    DebugFileMatch match =
        debug_file_by_build_id(search, module_path(module), module_build_id(module));
    g_free(match.mismatch);
    g_autoptr(Module) own = module_new(module_path(module), match.file, NULL);
    const DebugFiles *files = module_debug_files(own, search);
    downloaded->is_awaited = files && files->shared_dwarf_is_coming;
    if (!files || downloaded->is_awaited)
        return;
    module_names_pass_expectations(names_of(symbolizer, module), names_of(symbolizer, own));
    downloaded->module = g_steal_pointer(&own);
}

/* NULL if there is none, or not yet. */
static Module *downloaded_module(Symbolizer *symbolizer, Module *module, bool may_adopt)
{
    Downloaded *downloaded = downloaded_for(symbolizer, module);
    if (downloaded && downloaded->is_awaited &&
        fetch(symbolizer, module, may_adopt && symbolizer->search.awaits_downloads).is_over &&
        may_adopt)
        adopt_download(symbolizer, module, downloaded);
    return downloaded ? downloaded->module : NULL;
}

void symbolizer_expect(Symbolizer *symbolizer, Module *module, uint64_t address)
{
    Module *downloaded = downloaded_module(symbolizer, module, false);
    module_names_expect(names_of(symbolizer, module), address);
    if (downloaded)
        module_names_expect(names_of(symbolizer, downloaded), address);
}

void symbolizer_forget(Module *module, uint64_t address)
{
    const Downloaded *downloaded = module_data(module, MODULE_DOWNLOAD_DATA);
    module_names_forget(module_data(module, MODULE_NAME_DATA), address);
    if (downloaded && downloaded->module)
        module_names_forget(module_data(downloaded->module, MODULE_NAME_DATA), address);
}

static SourceFrames look_up(Symbolizer *symbolizer, Module *module, uint64_t address)
{
    ModuleNames *names = names_of(symbolizer, module);
    if (!module_names_are_final(names, address)) {
        begin(symbolizer, module);
        collect(symbolizer, module, true);
    }
    return module_names_get(names, address);
}

SourceFrames symbolize_code(Symbolizer *symbolizer, Module *module, uint64_t address)
{
    if (!module_names_has(names_of(symbolizer, module), address))
        symbolizer_expect(symbolizer, module, address);
    Module *downloaded = downloaded_module(symbolizer, module, true);
    SourceFrames frames = downloaded ? look_up(symbolizer, downloaded, address) : (SourceFrames){0};
    return frames.named ? frames : look_up(symbolizer, module, address);
}

const char *symbolize_data(Symbolizer *symbolizer, Module *module, uint64_t address,
                           uint64_t *offset)
{
    const char *symbol = linker_find_variable(module, &symbolizer->search, address, offset);
    Module *downloaded = symbol ? NULL : downloaded_module(symbolizer, module, true);
    if (downloaded)
        symbol = linker_find_variable(downloaded, &symbolizer->search, address, offset);
    NameCache *cache = module_names_cache(names_of(symbolizer, module));
    return symbol ? name_cache_look_up(cache, symbol).name : NULL;
}
