#include "symbols/dwarf_units.h"

#include "isolate/confinement.h"
#include "symbols/dwarf_functions.h"
#include "symbols/dwarf_image.h"

#include <dwarf.h>

typedef struct {
    Dwarf_Die root;
    Dwarf_Die entries; /* the root, or that of its split part; all zero until needed */
} Unit;

struct DwarfUnits {
    Dwarf *dwarf;
    RangeIndex *ranges; /* to the offset of a unit's root */
    GHashTable *units;  /* by that offset */
    bool has_read_roots;
    FunctionIndex *functions;
    GHashTable *paths; /* tidy ones, by libdw's string */
    GArray *calls;
    SplitFileFinder *find_split_file;
    SplitImage *package;
};

/* Several units may claim a template's code. The linker kept the first's, and a search finds the
 * last that was added. */
static int compare_units(const void *first, const void *second)
{
    const AddressRange *a = first, *b = second;
    return (a->value < b->value) - (a->value > b->value);
}

static void sort_ranges(DwarfUnits *units)
{
    g_array_sort(units->ranges, compare_units);
    range_index_sort(units->ranges);
}

static void index_by_aranges(DwarfUnits *units)
{
    Dwarf_Aranges *all;
    size_t count = 0;
    dwarf_getaranges(units->dwarf, &all, &count);
    Dwarf_Addr start;
    Dwarf_Word size;
    Dwarf_Off root;
    for (size_t i = 0; i < count; i++)
        if (!dwarf_getarangeinfo(dwarf_onearange(all, i), &start, &size, &root) && start > 1)
            range_index_add(units->ranges, start, start + size, root);
    sort_ranges(units);
}

/* Slower, but clang omits .debug_aranges, so a program may have it only in part. */
static void index_by_roots(DwarfUnits *units)
{
    g_array_set_size(units->ranges, 0);
    units->has_read_roots = true;
    Dwarf_Die root;
    uint8_t type;
    for (Dwarf_CU *each = NULL;
         !dwarf_get_units(units->dwarf, each, &each, NULL, &type, &root, NULL);)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            entry_add_ranges(&root, units->ranges, dwarf_dieoffset(&root));
    sort_ranges(units);
}

static Unit *unit_at(DwarfUnits *units, uint64_t address)
{
    if (!units->has_read_roots && !range_index_find(units->ranges, address))
        index_by_roots(units);
    const AddressRange *range = range_index_find(units->ranges, address);
    if (!range)
        return NULL;
    Unit *unit = g_hash_table_lookup(units->units, GSIZE_TO_POINTER(range->value));
    Dwarf_Die root;
    if (!unit && dwarf_offdie(units->dwarf, range->value, &root)) {
        unit = g_memdup2(&(Unit){.root = root}, sizeof *unit);
        g_hash_table_insert(units->units, GSIZE_TO_POINTER(range->value), unit);
    }
    return unit;
}

DwarfUnits *dwarf_units_new(const ElfFile *file, const ElfFile *shared, SplitFileFinder *find)
{
    DwarfUnits *units = g_new(DwarfUnits, 1);
    *units = (DwarfUnits){
        .dwarf = dwarf_image_open(file),
        .units = g_hash_table_new(NULL, NULL),
        .ranges = range_index_new(),
        .functions = function_index_new(),
        .paths = g_hash_table_new(NULL, NULL),
        .calls = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
        .find_split_file = find,
    };
    if (units->dwarf && shared)
        dwarf_setalt(units->dwarf, dwarf_image_open(shared));
    index_by_aranges(units);
    return units;
}

/* libdw opens the path that the skeleton names, and gets this image instead. */
static bool link_split_unit(Unit *unit, SplitImage *image, uint64_t id)
{
    Fd fd = split_image_select(image, id);
    return fd >= 0 && dup3(fd, CONFINED_OPEN_RESULT, 0) >= 0 &&
           !dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, &unit->entries, NULL, NULL, NULL);
}

static void find_split_unit(DwarfUnits *units, Unit *unit, uint64_t id)
{
    const char *directory = entry_string(&unit->root, DW_AT_comp_dir) ?: "";
    const char *name =
        entry_string(&unit->root, DW_AT_dwo_name) ?: entry_string(&unit->root, DW_AT_GNU_dwo_name);
    bool linked = units->package && link_split_unit(unit, units->package, id);
    ElfFile *file;
    for (uint32_t attempt = 0;
         name && !linked && (file = units->find_split_file(directory, name, &attempt));) {
        if (units->package && elf_file_section_header(file, ".debug_cu_index")) {
            elf_file_free(file);
            continue;
        }
        SplitImage *image = split_image_new(file);
        linked = link_split_unit(unit, image, id);
        if (split_image_is_package(image)) {
            units->package = image;
        } else {
            split_image_close(image);
            elf_file_free(file);
        }
    }
}

static Dwarf_Die *entries_of(DwarfUnits *units, Unit *unit)
{
    uint8_t type;
    uint64_t id;
    if (!unit->entries.addr &&
        !dwarf_cu_info(unit->root.cu, NULL, &type, NULL, NULL, &id, NULL, NULL) &&
        type == DW_UT_skeleton)
        find_split_unit(units, unit, id);
    if (!unit->entries.addr)
        unit->entries = unit->root;
    return &unit->entries;
}

/* libdw has joined the file's name to its directory, which may be relative to the unit's. */
static const char *tidy_path(DwarfUnits *units, Unit *unit, const char *path)
{
    char *tidy = g_hash_table_lookup(units->paths, path);
    if (tidy || !path)
        return tidy ?: "";
    const char *directory = entry_string(&unit->root, DW_AT_comp_dir) ?: "";
    bool is_joined = g_str_has_prefix(path, directory) && path[strlen(directory)] == '/';
    g_autofree char *full =
        *path == '/' || is_joined ? g_strdup(path) : g_build_filename(directory, path, NULL);
    tidy = g_canonicalize_filename(full, "/") + (*full != '/');
    g_hash_table_insert(units->paths, (void *)path, tidy);
    return tidy;
}

static SourceFrame place_of_address(DwarfUnits *units, Unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
    SourceFrame frame = {.file = tidy_path(units, unit, dwarf_linesrc(row, NULL, NULL))};
    dwarf_lineno(row, &frame.line);
    return frame;
}

static SourceFrame place_of_call(DwarfUnits *units, Unit *unit, Dwarf_Die *call)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit->root, &files, NULL);
    const char *path = dwarf_filesrc(files, entry_number(call, DW_AT_call_file), NULL, NULL);
    return (SourceFrame){.file = tidy_path(units, unit, path),
                         .line = entry_number(call, DW_AT_call_line) & INT_MAX};
}

void dwarf_units_find(DwarfUnits *units, uint64_t address, GArray *frames)
{
    Unit *unit = unit_at(units, address);
    if (!unit)
        return;
    GArray *calls = g_array_set_size(units->calls, 0);
    function_index_find(units->functions, entries_of(units, unit), address, calls);

    SourceFrame frame = place_of_address(units, unit, address);
    if (!calls->len)
        g_array_append_val(frames, frame);
    for (size_t i = calls->len; i--;) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, i);
        const FunctionName *function = function_index_name(units->functions, call);
        frame.name = function->name;
        frame.system_name = function->linkage_name;
        frame.start_line = function->line;
        if (frame.name || frame.system_name || i == 0)
            g_array_append_val(frames, frame);
        if (i)
            frame = place_of_call(units, unit, call);
    }
}
