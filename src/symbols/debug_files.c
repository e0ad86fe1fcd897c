#include "symbols/debug_files.h"

#include "elf/mapped_file.h"
#include "symbols/dwarf_file.h"

#include <libdeflate.h>
#include <lzma.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum {
    MAX_MINI_DEBUG_INFO = 256 << 20
};

/* The search for one file. Once it is found, further tries do nothing. */
typedef struct {
    DebugFiles *files;
    const FileSearch *search;
    FileTest test;
    const ElfFile *found;
    char *found_path;
    int found_root;
} Hunt;

static void hunt_clear(Hunt *hunt)
{
    g_free(hunt->found_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hunt, hunt_clear)

static int target_root(const Hunt *hunt)
{
    return module_image(hunt->files->module)->root_fd;
}

static const char *path_in_target(const DebugFiles *files)
{
    return path_inside_root(module_image(files->module), module_path(files->module));
}

static const ElfFile *keep_if(DebugFiles *files, GBytes *bytes, FileTest test)
{
    g_autoptr(ElfFile) file = elf_file_new(bytes);
    if (!file || !test.passes(file, test.wanted))
        return NULL;
    g_ptr_array_add(files->loaded, file);
    return g_steal_pointer(&file);
}

G_GNUC_PRINTF(3, 4) static void try_path(Hunt *hunt, int root, const char *format, ...)
{
    if (hunt->found)
        return;
    va_list args;
    va_start(args, format);
    g_free(hunt->found_path);
    hunt->found_path = g_strdup_vprintf(format, args);
    va_end(args);
    hunt->found_root = root;
    GBytes *bytes = file_load(hunt->search->loader, root, hunt->found_path, NULL);
    hunt->found = keep_if(hunt->files, bytes, hunt->test);
}

/* Only the last part of the name is used, so the target cannot lead out of these directories. */
static void try_user_directories(Hunt *hunt, const char *name, const char *suffix)
{
    g_autofree char *base = g_path_get_basename(name);
    for (char **directory = hunt->search->directories; directory && *directory; directory++)
        try_path(hunt, OWN_ROOT, "%s/%s%s", *directory, base, suffix);
}

static void try_build_id_in(Hunt *hunt, int root, const char *directory, const char *id)
{
    if (*id)
        try_path(hunt, root, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

static void try_build_id(Hunt *hunt, const char *id)
{
    for (char **directory = hunt->search->directories; directory && *directory; directory++)
        try_build_id_in(hunt, OWN_ROOT, *directory, id);
    try_build_id_in(hunt, target_root(hunt), SYSTEM_DIRECTORY, id);
    try_build_id_in(hunt, OWN_ROOT, SYSTEM_DIRECTORY, id);
}

static void try_debuginfod(Hunt *hunt, const char *id)
{
    if (hunt->found || !hunt->search->debuginfod || !*id)
        return;
    g_autofree char *name = g_path_get_basename(module_path(hunt->files->module));
    g_autofree char *path = debuginfod_fetch(hunt->search->debuginfod, id, name);
    if (path)
        try_path(hunt, OWN_ROOT, "%s", path);
}

static bool has_section(const ElfFile *file, const char *name)
{
    return file && elf_file_section_header(file, name);
}

static bool has_symbols(const ElfFile *file, G_GNUC_UNUSED const void *unused)
{
    return has_section(file, ".symtab");
}

static bool has_dwarf(const ElfFile *file)
{
    return has_section(file, ".debug_info");
}

static bool has_build_id(const ElfFile *candidate, const void *id)
{
    return g_str_equal(candidate->build_id, id);
}

static bool is_debug_file_of(const ElfFile *candidate, const void *wanted)
{
    const ElfFile *program = wanted;
    if (!has_dwarf(candidate) && (has_symbols(program, NULL) || !has_symbols(candidate, NULL)))
        return false;
    if (*program->build_id)
        return has_build_id(candidate, program->build_id);
    Reader link = elf_section_reader(program, ".gnu_debuglink");
    Reader checksum = reader_from(link, link.left - 4);
    size_t size;
    const void *bytes = g_bytes_get_data(candidate->bytes, &size);
    return checksum.left && reader_unsigned(&checksum, 4) == libdeflate_crc32(0, bytes, size);
}

static void hunt_debug_file(Hunt *hunt, const ElfFile *program)
{
    const char *path = path_in_target(hunt->files);
    g_autofree char *directory = g_path_get_dirname(path);
    Reader link = elf_section_reader(program, ".gnu_debuglink");
    const char *name = reader_string(&link);

    if (name)
        try_user_directories(hunt, name, "");
    try_user_directories(hunt, path, ".debug");
    try_user_directories(hunt, path, "");
    try_build_id(hunt, program->build_id);
    if (name) {
        try_path(hunt, target_root(hunt), "%s/%s", directory, name);
        try_path(hunt, target_root(hunt), "%s/.debug/%s", directory, name);
        try_path(hunt, target_root(hunt), SYSTEM_DIRECTORY "%s/%s", directory, name);
    }
    try_debuginfod(hunt, program->build_id);
}

/* `debug_hunt` is what found the file that refers to it, if that is not the module's own. */
static const ElfFile *find_shared_dwarf(const Hunt *debug_hunt)
{
    DebugFiles *files = debug_hunt->files;
    Reader link = elf_section_reader(files->dwarf, ".gnu_debugaltlink");
    const char *name = reader_string(&link);
    g_autofree char *id = build_id_text(link.next, link.left);
    if (!name || !*id)
        return NULL;

    g_auto(Hunt) hunt = {files, debug_hunt->search, .test = {has_build_id, id}};
    try_user_directories(&hunt, name, "");
    try_build_id(&hunt, id);
    bool in_target = debug_hunt->found && debug_hunt->found_root != OWN_ROOT;
    g_autofree char *directory =
        g_path_get_dirname(in_target ? debug_hunt->found_path : path_in_target(files));
    try_path(&hunt, target_root(&hunt), "%s/%s", *name == '/' ? "" : directory, name);
    /* Distributions keep these in one folder, of which the user may have a copy. */
    const char *tail = strstr(name, "/.dwz/");
    if (tail && !strstr(tail, "..")) {
        for (char **copy = hunt.search->directories; copy && *copy; copy++)
            try_path(&hunt, OWN_ROOT, "%s%s", *copy, tail);
        try_path(&hunt, target_root(&hunt), SYSTEM_DIRECTORY "%s", tail);
        try_path(&hunt, OWN_ROOT, SYSTEM_DIRECTORY "%s", tail);
    }
    try_debuginfod(&hunt, id);
    return hunt.found;
}

/* MiniDebugInfo: an xz-compressed ELF file with the symbols that .dynsym lacks. */
static GBytes *unpack_mini_debug_info(const ElfFile *program)
{
    Reader packed = elf_section_reader(program, ".gnu_debugdata");
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t room = 16 * packed.left;
         room && room <= MAX_MINI_DEBUG_INFO && result == LZMA_BUF_ERROR; room *= 4) {
        g_autofree uint8_t *bytes = g_malloc(room);
        uint64_t memory_limit = MAX_MINI_DEBUG_INFO;
        size_t read = 0, size = 0;
        result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.next, &read, packed.left,
                                           bytes, &size, room);
        if (result == LZMA_OK)
            return g_bytes_new_take(g_steal_pointer(&bytes), size);
    }
    return NULL;
}

void debug_files_init(DebugFiles *files, const FileSearch *search, Module *module)
{
    const ElfFile *program = module_file(module);
    *files = (DebugFiles){
        .module = module,
        .symbols = has_symbols(program, NULL) ? program : NULL,
        .dwarf = has_dwarf(program) ? program : NULL,
        .loaded = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_free),
    };
    g_auto(Hunt) hunt = {files, search, .test = {is_debug_file_of, program}};
    if (!files->dwarf)
        hunt_debug_file(&hunt, program);
    if (has_dwarf(hunt.found))
        files->dwarf = hunt.found;
    if (has_symbols(hunt.found, NULL))
        files->symbols = hunt.found;
    if (!files->symbols)
        files->symbols =
            keep_if(files, unpack_mini_debug_info(program), (FileTest){has_symbols, NULL});
    if (files->dwarf)
        files->shared_dwarf = find_shared_dwarf(&hunt);
}

void debug_files_clear(DebugFiles *files)
{
    g_clear_pointer(&files->loaded, g_ptr_array_unref);
}

static bool is_package(const ElfFile *candidate, G_GNUC_UNUSED const void *unused)
{
    return has_section(candidate, ".debug_cu_index");
}

const ElfFile *debug_files_find_package(DebugFiles *files, const FileSearch *search)
{
    g_auto(Hunt) hunt = {files, search, .test = {is_package, NULL}};
    try_user_directories(&hunt, path_in_target(files), ".dwp");
    try_path(&hunt, target_root(&hunt), "%s.dwp", path_in_target(files));
    return hunt.found;
}

const ElfFile *debug_files_find_dwo(DebugFiles *files, const FileSearch *search,
                                    const char *directory, const char *name, FileTest test)
{
    g_auto(Hunt) hunt = {files, search, .test = test};
    g_autofree char *beside = g_path_get_dirname(path_in_target(files));
    g_autofree char *base = g_path_get_basename(name);
    try_user_directories(&hunt, name, "");
    try_path(&hunt, target_root(&hunt), "%s/%s", directory && *name != '/' ? directory : "", name);
    try_path(&hunt, target_root(&hunt), "%s/%s", beside, name);
    try_path(&hunt, target_root(&hunt), "%s/%s", beside, base);
    return hunt.found;
}
