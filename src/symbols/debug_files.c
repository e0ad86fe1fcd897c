#include "symbols/debug_files.h"

#include "base/inflate.h"
#include "elf/mapped_file.h"
#include "isolate/file_view.h"
#include "unwind/reader.h"

#include <libdeflate.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum {
    MAX_MINI_DEBUG_INFO = 256 << 20
};

typedef struct {
    int root;
    char *path;
} Candidate;

/* Where one file may be, in the order of preference. */
typedef struct {
    const FileSearch *search;
    int target_root; /* -1 if there is none */
    GArray *list;
    size_t next;
} Candidates;

typedef bool FileTest(const ElfFile *file, const void *wanted);

static void candidate_clear(void *candidate)
{
    g_free(((Candidate *)candidate)->path);
}

static Candidates candidates_new(const FileSearch *search, const Image *image)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_array_set_clear_func(list, candidate_clear);
    return (Candidates){search, image ? image->root_fd : -1, list, 0};
}

static void candidates_clear(Candidates *candidates)
{
    g_array_unref(candidates->list);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Candidates, candidates_clear)

G_GNUC_PRINTF(3, 4) static void add(Candidates *candidates, int root, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_array_append_vals(candidates->list, &(Candidate){root, g_strdup_vprintf(format, args)}, 1);
    va_end(args);
}

/* Only the last part of the name is used, so the target cannot lead out of these directories. */
static void add_user_directories(Candidates *candidates, const char *name, const char *suffix)
{
    g_autofree char *base = g_path_get_basename(name);
    for (char **directory = candidates->search->directories; directory && *directory; directory++)
        add(candidates, OWN_ROOT, "%s/%s%s", *directory, base, suffix);
}

static void add_build_id_in(Candidates *candidates, int root, const char *directory, const char *id)
{
    if (*id)
        add(candidates, root, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

static void add_build_id(Candidates *candidates, const char *id)
{
    for (char **directory = candidates->search->directories; directory && *directory; directory++)
        add_build_id_in(candidates, OWN_ROOT, *directory, id);
    add_build_id_in(candidates, candidates->target_root, SYSTEM_DIRECTORY, id);
    add_build_id_in(candidates, OWN_ROOT, SYSTEM_DIRECTORY, id);
}

/* Returns whether the file is yet to come. */
static bool add_download(Candidates *candidates, const char *id, const char *module_path)
{
    const FileSearch *search = candidates->search;
    if (!search->debuginfod || !*id)
        return false;
    g_autofree char *name = g_path_get_basename(module_path);
    Download download = debuginfod_fetch(search->debuginfod, id, name, search->awaits_downloads);
    if (download.path)
        add(candidates, OWN_ROOT, "%s", download.path);
    return !download.is_over;
}

static const Candidate *last_tried(const Candidates *candidates)
{
    return &g_array_index(candidates->list, Candidate, candidates->next - 1);
}

/* The next candidate that passes, or NULL. */
static ElfFile *load_next(Candidates *candidates, FileTest *passes, const void *wanted)
{
    while (candidates->next < candidates->list->len) {
        const Candidate *each = &g_array_index(candidates->list, Candidate, candidates->next++);
        g_autoptr(ElfFile) file =
            elf_file_new(file_load(candidates->search->loader, each->root, each->path, NULL));
        if (file && passes(file, wanted))
            return g_steal_pointer(&file);
    }
    return NULL;
}

static const char *path_in_target(const Module *module)
{
    const Image *image = module_image(module);
    return image ? path_inside_root(image, module_path(module)) : module_path(module);
}

static Reader section_of(const ElfFile *file, const char *name)
{
    Reader reader = {0};
    reader.next = elf_file_section(file, name, &reader.left);
    return reader;
}

static bool has_section(const ElfFile *file, const char *name)
{
    return file && elf_file_section_header(file, name);
}

static bool has_symbols(const ElfFile *file)
{
    return has_section(file, ".symtab");
}

static bool has_dwarf(const ElfFile *file)
{
    return has_section(file, ".debug_info");
}

static bool has_names(const ElfFile *file, G_GNUC_UNUSED const void *unused)
{
    return has_symbols(file) || has_dwarf(file);
}

static bool has_build_id(const ElfFile *candidate, const void *id)
{
    return g_str_equal(candidate->build_id, id);
}

static bool is_debug_file_of(const ElfFile *candidate, const void *wanted)
{
    const ElfFile *program = wanted;
    if (!has_dwarf(candidate) && (has_symbols(program) || !has_symbols(candidate)))
        return false;
    if (*program->build_id)
        return has_build_id(candidate, program->build_id);
    Reader link = section_of(program, ".gnu_debuglink");
    Reader checksum = reader_from(link, link.left - 4);
    size_t size;
    const void *bytes = g_bytes_get_data(candidate->bytes, &size);
    return checksum.left && reader_unsigned(&checksum, 4) == libdeflate_crc32(0, bytes, size);
}

static void add_debug_files(Candidates *candidates, const char *path, const char *id,
                            const char *link)
{
    if (link)
        add_user_directories(candidates, link, "");
    add_user_directories(candidates, path, ".debug");
    add_user_directories(candidates, path, "");
    add_build_id(candidates, id);
    if (!link)
        return;
    g_autofree char *directory = g_path_get_dirname(path);
    add(candidates, candidates->target_root, "%s/%s", directory, link);
    add(candidates, candidates->target_root, "%s/.debug/%s", directory, link);
    add(candidates, candidates->target_root, SYSTEM_DIRECTORY "%s/%s", directory, link);
}

static const ElfFile *keep(DebugFiles *files, ElfFile *file)
{
    g_ptr_array_add(files->loaded, file);
    return file;
}

/* `referrer` is the path in the target of the file that names it. */
static void find_shared_dwarf(DebugFiles *files, const FileSearch *search, const char *referrer)
{
    Reader link = section_of(files->dwarf, ".gnu_debugaltlink");
    const char *name = reader_string(&link);
    g_autofree char *id = build_id_text(link.next, link.left);
    if (!name || !*id)
        return;

    g_auto(Candidates) candidates = candidates_new(search, module_image(files->module));
    g_autofree char *directory = g_path_get_dirname(referrer);
    add_user_directories(&candidates, name, "");
    add_build_id(&candidates, id);
    add(&candidates, candidates.target_root, "%s/%s", *name == '/' ? "" : directory, name);
    /* Distributions keep these in one folder, of which the user may have a copy. */
    const char *tail = strstr(name, "/.dwz/");
    if (tail && !strstr(tail, "..")) {
        for (char **copy = search->directories; copy && *copy; copy++)
            add(&candidates, OWN_ROOT, "%s%s", *copy, tail);
        add(&candidates, candidates.target_root, SYSTEM_DIRECTORY "%s", tail);
        add(&candidates, OWN_ROOT, SYSTEM_DIRECTORY "%s", tail);
    }
    ElfFile *found = load_next(&candidates, has_build_id, id);
    if (!found)
        files->shared_dwarf_is_coming = add_download(&candidates, id, module_path(files->module));
    files->shared_dwarf = keep(files, found ?: load_next(&candidates, has_build_id, id));
}

/* MiniDebugInfo: an xz-compressed ELF file with the symbols that .dynsym lacks. */
static ElfFile *unpack_mini_debug_info(const ElfFile *program)
{
    Reader packed = section_of(program, ".gnu_debugdata");
    return elf_file_new(inflate_xz(packed.next, packed.left, MAX_MINI_DEBUG_INFO));
}

void debug_files_init(DebugFiles *files, const FileSearch *search, Module *module)
{
    const ElfFile *program = module_file(module), *found = NULL;
    *files = (DebugFiles){module,
                          .loaded = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_free)};
    const char *path = path_in_target(module);
    g_auto(Candidates) candidates = candidates_new(search, module_image(module));
    if (!has_dwarf(program)) {
        Reader link = section_of(program, ".gnu_debuglink");
        add_debug_files(&candidates, path, program->build_id, reader_string(&link));
        found = keep(files, load_next(&candidates, is_debug_file_of, program));
    }
    files->dwarf = has_dwarf(found) ? found : has_dwarf(program) ? program : NULL;
    files->symbols = has_symbols(found)     ? found
                     : has_symbols(program) ? program
                                            : keep(files, unpack_mini_debug_info(program));
    bool is_in_target = found && last_tried(&candidates)->root != OWN_ROOT;
    if (files->dwarf)
        find_shared_dwarf(files, search, is_in_target ? last_tried(&candidates)->path : path);
}

void debug_files_clear(DebugFiles *files)
{
    g_clear_pointer(&files->loaded, g_ptr_array_unref);
}

static void load_match(Candidates *candidates, const char *build_id, DebugFileMatch *match)
{
    for (ElfFile *file; !match->file && (file = load_next(candidates, has_names, NULL));) {
        if (has_build_id(file, build_id))
            match->file = g_steal_pointer(&file);
        else if (!match->mismatch)
            match->mismatch = g_strdup(last_tried(candidates)->path);
        elf_file_free(file);
    }
}

DebugFileMatch debug_file_by_build_id(const FileSearch *search, const char *path,
                                      const char *build_id)
{
    DebugFileMatch match = {0};
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (digits < 2 || digits > NAME_MAX || build_id[digits])
        return match;
    g_auto(Candidates) candidates = candidates_new(search, NULL);
    add_debug_files(&candidates, path, build_id, NULL);
    load_match(&candidates, build_id, &match);
    if (has_dwarf(match.file))
        return match;
    g_autoptr(ElfFile) symbols_only = g_steal_pointer(&match.file);
    match.is_coming = add_download(&candidates, build_id, path);
    load_match(&candidates, build_id, &match);
    if (!match.file && !match.is_coming)
        match.file = g_steal_pointer(&symbols_only);
    return match;
}

void split_search_init(SplitSearch *split, const Module *module)
{
    Image *image = module_image(module);
    *split = (SplitSearch){image ? image_ref(image) : NULL, g_strdup(path_in_target(module))};
}

void split_search_clear(SplitSearch *split)
{
    g_clear_pointer(&split->image, image_unref);
    g_clear_pointer(&split->path, g_free);
}

Fd split_search_open(const SplitSearch *split, const FileSearch *search, const char *directory,
                     const char *name, uint32_t *attempt, uint64_t *size)
{
    g_auto(Candidates) candidates = candidates_new(search, split->image);
    g_autofree char *beside = g_path_get_dirname(split->path);
    g_autofree char *base = g_path_get_basename(name);
    int root = candidates.target_root;
    add_user_directories(&candidates, split->path, ".dwp");
    add(&candidates, root, "%s.dwp", split->path);
    add_user_directories(&candidates, name, "");
    add(&candidates, root, "%s/%s", *name == '/' ? "" : directory, name);
    add(&candidates, root, "%s/%s", beside, name);
    add(&candidates, root, "%s/%s", beside, base);
    /* The worker chose the name, and gets nothing but split DWARF for it. */
    while (*attempt < candidates.list->len) {
        const Candidate *each = &g_array_index(candidates.list, Candidate, (*attempt)++);
        FileFacts facts = {0};
        g_auto(Fd) fd = file_open(search->loader, each->root, each->path, &facts);
        g_autoptr(ElfFile) file =
            fd < 0 ? NULL : elf_file_new(file_view_new(fd, facts.size, facts.device));
        *size = facts.size;
        if (has_section(file, ".debug_info.dwo"))
            return g_steal_fd(&fd);
    }
    return -1;
}
