#include "symbols/debug_info.h"

#include "symbols/dwarf_functions.h"
#include "symbols/dwarf_lines.h"
#include "symbols/dwarf_ranges.h"
#include "symbols/dwarf_split.h"

enum {
    FUEL_PER_LOOKUP = 200000
};

/* A unit that addresses have fallen in. */
typedef struct {
    LineTable *lines;
    DwarfUnit *split; /* NULL if the unit is whole, or its other part is missing */
} OpenUnit;

struct DebugInfo {
    DebugFiles *files;
    NameCache *names;
    DwarfFile *file, *package;
    bool package_sought;
    RangeIndex *units; /* to an index of the file's units, and of `open_units` */
    OpenUnit *open_units;
    GPtrArray *dwo_files;
    GArray *calls;
};

/* .debug_aranges would be quicker, but clang omits it, and a program may have it in part. */
static void index_units(DebugInfo *info)
{
    GPtrArray *units = dwarf_file_units(info->file);
    info->open_units = g_new0(OpenUnit, units->len);
    /* Several units may claim a template's code. The linker kept the first's, and a search finds
     * the last that was added. */
    for (size_t i = units->len; i--;) {
        DwarfEntry root;
        if (dwarf_unit_read_root(units->pdata[i], &root)) {
            root.unit->base_address = dwarf_low_pc(&root);
            dwarf_add_ranges(&root, info->units, i);
        }
    }
    range_index_sort(info->units);
}

DebugInfo *debug_info_new(DebugFiles *files, NameCache *names)
{
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){
        .files = files,
        .names = names,
        .file = dwarf_file_new(files->dwarf, false),
        .units = range_index_new(),
        .dwo_files = g_ptr_array_new_with_free_func((GDestroyNotify)dwarf_file_free),
        .calls = g_array_new(FALSE, FALSE, sizeof(DwarfEntry)),
    };
    if (files->shared_dwarf)
        info->file->shared = dwarf_file_new(files->shared_dwarf, false);
    index_units(info);
    return info;
}

void debug_info_free(DebugInfo *info)
{
    for (size_t i = 0; i < info->file->units->len; i++) {
        g_clear_pointer(&info->open_units[i].lines, line_table_free);
        dwarf_unit_free(info->open_units[i].split);
    }
    g_free(info->open_units);
    g_array_unref(info->units);
    g_array_unref(info->calls);
    g_ptr_array_unref(info->dwo_files);
    dwarf_file_free(info->package);
    dwarf_file_free(info->file);
    g_free(info);
}

static bool holds_unit(const ElfFile *candidate, const void *skeleton)
{
    DwarfFile *file = dwarf_file_new(candidate, true);
    DwarfUnit *unit = dwarf_split_unit(file, (DwarfUnit *)skeleton);
    bool found = unit;
    dwarf_unit_free(unit);
    dwarf_file_free(file);
    return found;
}

static DwarfUnit *find_split_unit(DebugInfo *info, const FileSearch *search, const DwarfEntry *root)
{
    const char *name = dwarf_string(root, AT_DWO_NAME);
    if (!name)
        return NULL;
    if (!info->package_sought) {
        const ElfFile *package = debug_files_find_package(info->files, search);
        info->package = package ? dwarf_file_new(package, true) : NULL;
        info->package_sought = true;
    }
    DwarfUnit *unit = info->package ? dwarf_split_unit(info->package, root->unit) : NULL;
    if (unit)
        return unit;

    const ElfFile *dwo = debug_files_find_dwo(info->files, search, dwarf_string(root, AT_DIRECTORY),
                                              name, (FileTest){holds_unit, root->unit});
    if (!dwo)
        return NULL;
    DwarfFile *file = dwarf_file_new(dwo, true);
    g_ptr_array_add(info->dwo_files, file);
    return dwarf_split_unit(file, root->unit);
}

static SourceFrame name_frame(DebugInfo *info, const DwarfEntry *call, SourceFrame frame)
{
    FunctionName function = dwarf_function_name(call);
    g_autofree char *name = function.name;
    frame.start_line = function.line;
    frame.name = frame.system_name = name ? name_cache_keep(info->names, name) : NULL;
    if (function.linkage_name) {
        Names names = name_cache_look_up(info->names, function.linkage_name);
        frame.system_name = names.system_name;
        frame.name = name ? frame.name : names.name;
    }
    return frame;
}

static void refuel(DwarfFile *file)
{
    for (; file; file = file->shared)
        file->fuel = MAX(file->fuel, 0) + FUEL_PER_LOOKUP;
}

void debug_info_find(DebugInfo *info, const FileSearch *search, uint64_t address, GArray *frames)
{
    const AddressRange *range = range_index_find(info->units, address);
    if (!range)
        return;
    DwarfUnit *unit = info->file->units->pdata[range->value];
    OpenUnit *open = &info->open_units[range->value];
    refuel(info->file);
    if (!open->lines) {
        DwarfEntry root;
        if (!dwarf_unit_read_root(unit, &root))
            return;
        *open = (OpenUnit){line_table_new(&root), find_split_unit(info, search, &root)};
    }
    if (open->split)
        refuel(open->split->file);
    dwarf_find_calls(open->split ? open->split : unit, address, g_array_set_size(info->calls, 0));

    SourceFrame frame = {.file = ""};
    line_table_find(open->lines, address, &frame.file, &frame.line);
    if (!info->calls->len)
        g_array_append_val(frames, frame);
    for (size_t i = info->calls->len; i--;) {
        const DwarfEntry *call = &g_array_index(info->calls, DwarfEntry, i);
        frame = name_frame(info, call, frame);
        if (frame.name || i == 0)
            g_array_append_val(frames, frame);
        frame.file = line_table_file(open->lines, dwarf_number(call, AT_CALL_FILE));
        frame.line = dwarf_number(call, AT_CALL_LINE) & INT_MAX;
    }
}
