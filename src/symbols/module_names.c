#include "symbols/module_names.h"

#include "base/hash.h"
#include "isolate/file_view.h"
#include "symbols/linker_names.h"

typedef enum {
    STAGE_EXPECTED,
    STAGE_ASKED, /* it has the linker's name */
    STAGE_FINAL,
} Stage;

typedef struct {
    uint64_t address;
    unsigned expectations;
    Stage stage;
    SourceFrames names;
} Address;

struct ModuleNames {
    Module *module;
    const FileSearch *search;
    NameCache *cache;
    GHashTable *addresses; /* all, by address */
    GHashTable *expected;  /* those at STAGE_EXPECTED */
    DebugInfo *info;       /* NULL unless there is a worker */
    bool has_crashed, has_given_up;
};

static unsigned address_hash(const void *address)
{
    return hash_add(0, *(const uint64_t *)address);
}

static void address_free(void *data)
{
    g_autofree Address *address = data;
    g_free((void *)address->names.frames);
}

static void module_names_free(void *data)
{
    g_autofree ModuleNames *names = data;
    module_names_end_worker(names);
    g_hash_table_unref(names->expected);
    g_hash_table_unref(names->addresses);
    name_cache_free(names->cache);
}

ModuleNames *module_names(Module *module, const FileSearch *search)
{
    ModuleNames *names = module_data(module, MODULE_NAME_DATA);
    if (names)
        return names;
    names = g_new(ModuleNames, 1);
    *names = (ModuleNames){
        .module = module,
        .search = search,
        .cache = name_cache_new(),
        .addresses = g_hash_table_new_full(address_hash, g_int64_equal, address_free, NULL),
        .expected = g_hash_table_new(NULL, NULL),
    };
    module_set_data(module, MODULE_NAME_DATA, names, module_names_free);
    return names;
}

NameCache *module_names_cache(const ModuleNames *names)
{
    return names->cache;
}

static Address *find(const ModuleNames *names, uint64_t address)
{
    return g_hash_table_lookup(names->addresses, &address);
}

static Address *find_or_add(ModuleNames *names, uint64_t address)
{
    Address *found = find(names, address);
    if (!found) {
        found = g_new(Address, 1);
        *found = (Address){.address = address};
        g_hash_table_add(names->addresses, found);
        g_hash_table_add(names->expected, found);
    }
    return found;
}

void module_names_expect(ModuleNames *names, uint64_t address)
{
    find_or_add(names, address)->expectations++;
}

void module_names_forget(ModuleNames *names, uint64_t address)
{
    Address *found = find(names, address);
    if (found && !--found->expectations) {
        g_hash_table_remove(names->expected, found);
        g_hash_table_remove(names->addresses, found);
    }
}

void module_names_pass_expectations(const ModuleNames *names, ModuleNames *to)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->addresses);
    for (const Address *address; g_hash_table_iter_next(&each, (void **)&address, NULL);)
        find_or_add(to, address->address)->expectations += address->expectations;
}

bool module_names_has(const ModuleNames *names, uint64_t address)
{
    return find(names, address);
}

bool module_names_are_final(const ModuleNames *names, uint64_t address)
{
    return find(names, address)->stage == STAGE_FINAL;
}

SourceFrames module_names_get(const ModuleNames *names, uint64_t address)
{
    return find(names, address)->names;
}

static void take_answer(void *names, uint64_t at, const SourceFrame *frames, size_t count)
{
    Address *address = find(names, at);
    if (!address || address->stage != STAGE_ASKED)
        return;
    address->stage = STAGE_FINAL;
    if (!count)
        return;
    g_autofree SourceFrame *linked = (SourceFrame *)address->names.frames;
    SourceFrame *own = g_memdup2(frames, count * sizeof *frames), *outer = &own[count - 1];
    bool named = address->names.named || outer->name;
    /* The linker knows a function's public alias, where DWARF has its private name. */
    if (address->names.named || !outer->name) {
        outer->name = linked->name;
        outer->system_name = linked->system_name;
    }
    address->names = (SourceFrames){named, count, own};
}

static int compare_addresses(const void *first, const void *second)
{
    const Address *a = *(Address *const *)first, *b = *(Address *const *)second;
    return (a->address > b->address) - (a->address < b->address);
}

static const DebugFiles *files_with_dwarf(const ModuleNames *names)
{
    const DebugFiles *files = module_debug_files(names->module, names->search);
    return files && files->dwarf && !names->has_given_up ? files : NULL;
}

/* It sorts the batch, so that the worker reads one unit after another. */
static void ask(ModuleNames *names, const DebugFiles *files, GPtrArray *batch)
{
    if (!names->info)
        names->info = debug_info_new(names->search, names->cache, take_answer, names);
    g_ptr_array_sort(batch, compare_addresses);
    g_autoptr(GArray) numbers = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), batch->len);
    for (size_t i = 0; i < batch->len; i++)
        g_array_append_val(numbers, ((Address *)batch->pdata[i])->address);
    debug_info_ask(names->info, files, numbers);
}

static bool name_if_go(ModuleNames *names, const LinkerTables *tables, Address *address,
                       GArray *frames)
{
    linker_find_go_frames(tables, names->cache, address->address, g_array_set_size(frames, 0));
    if (frames->len) {
        address->names = (SourceFrames){true, frames->len,
                                        g_memdup2(frames->data, frames->len * sizeof(SourceFrame))};
        address->stage = STAGE_FINAL;
    }
    return frames->len;
}

bool module_names_begin(ModuleNames *names)
{
    if (!g_hash_table_size(names->expected))
        return names->info;
    file_views_close_chunks();
    LinkerTables *tables = linker_tables(names->module, names->search);
    const DebugFiles *files = files_with_dwarf(names);
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(SourceFrame));
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->expected);
    for (Address *address; g_hash_table_iter_next(&each, (void **)&address, NULL);)
        if (!name_if_go(names, tables, address, frames))
            g_ptr_array_add(batch, address);
    g_hash_table_remove_all(names->expected);
    if (files && batch->len) /* first, so that the worker reads meanwhile */
        ask(names, files, batch);
    for (size_t i = 0; i < batch->len; i++) {
        Address *address = batch->pdata[i];
        SourceFrame *frame = g_new(SourceFrame, 1);
        bool named = linker_name_code(names->module, tables, names->cache, address->address, frame);
        address->names = (SourceFrames){named, 1, frame};
        address->stage = files ? STAGE_ASKED : STAGE_FINAL;
    }
    return names->info;
}

/* After a worker has failed, asks a new one for what is unanswered, and returns true. If DWARF has
 * been given up, those addresses keep the linker's names instead. */
static bool ask_again(ModuleNames *names)
{
    const DebugFiles *files = files_with_dwarf(names);
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->addresses);
    for (Address *address; g_hash_table_iter_next(&each, (void **)&address, NULL);)
        if (address->stage == STAGE_ASKED && files)
            g_ptr_array_add(batch, address);
        else if (address->stage == STAGE_ASKED)
            address->stage = STAGE_FINAL;
    if (batch->len)
        ask(names, files, batch);
    return batch->len;
}

DebugInfoState module_names_collect(ModuleNames *names, bool patient)
{
    DebugInfoState state;
    do {
        state = names->info ? debug_info_collect(names->info, patient) : DEBUG_INFO_IDLE;
        if (state == DEBUG_INFO_IDLE || state == DEBUG_INFO_BUSY)
            return state;
        names->has_given_up = state != DEBUG_INFO_CRASHED || names->has_crashed;
        names->has_crashed = true;
    } while (ask_again(names));
    return state;
}

void module_names_end_worker(ModuleNames *names)
{
    g_clear_pointer(&names->info, debug_info_free);
}
