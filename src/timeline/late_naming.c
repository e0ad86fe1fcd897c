#include "timeline/late_naming.h"

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_folders.h"
#include "symbols/symbolizer.h"
#include "timeline/naming.h"

/* What is known of one Binary. */
typedef struct {
    bool lacks_names, lacks_lines;
    Module *module; /* of its debug file, or NULL */
    uint64_t bias;  /* a location's address minus its link-time address */
} Source;

typedef struct {
    Symbolizer *symbolizer;
    GHashTable *folders; /* see debug_folders_index; NULL until needed */
    GPtrArray *refusals, *misses;
    Source *sources; /* for each Binary */
} Search;

static ElfFile *find_in_folders(Search *search, const char *build_id)
{
    const FileSearch *files = symbolizer_search(search->symbolizer);
    if (!search->folders)
        search->folders = debug_folders_index(files);
    const char *path = g_hash_table_lookup(search->folders, build_id);
    return path ? elf_file_new(file_load(files->loader, OWN_ROOT, path, NULL)) : NULL;
}

static ElfFile *find_debug_file(Search *search, const Binary *binary, const Source *source)
{
    DebugFileMatch match = debug_file_by_build_id(symbolizer_search(search->symbolizer),
                                                  binary->path, binary->build_id);
    g_autofree char *mismatch = match.mismatch ? text_printable(match.mismatch) : NULL;
    g_free(match.mismatch);
    ElfFile *file = match.file;
    if (!file && *binary->build_id)
        file = find_in_folders(search, binary->build_id);
    if (!file && mismatch)
        g_ptr_array_add(search->refusals,
                        g_strdup_printf("%s does not match %s, whose build id was %s", mismatch,
                                        binary->path, binary->build_id));
    else if (!file && source->lacks_names && *binary->build_id)
        g_ptr_array_add(search->misses, g_strdup_printf("found no debug file for %s, build id %s",
                                                        binary->path, binary->build_id));
    else if (!file && source->lacks_names)
        g_ptr_array_add(search->misses,
                        g_strdup_printf("%s had no build id, so no debug file can be matched to it",
                                        binary->path));
    return file;
}

/* objcopy gives a debug file's segments new offsets, so a mapping is told by its size first. One
 * that is only a part of its segment needs the true offsets. */
static bool find_bias(const ElfFile *file, const Binary *binary, uint64_t *bias)
{
    size_t fitting = 0;
    for (size_t i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (segment->p_filesz == segment->p_memsz &&
            binary->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < binary->offset + (binary->end - binary->start)) {
            *bias = binary->start - binary->offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
        /* The profile may come from a machine with larger pages. */
        for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
            uint64_t start = segment->p_vaddr & -page;
            uint64_t end = (segment->p_vaddr + segment->p_memsz + page - 1) & -page;
            if (end - start == binary->end - binary->start && binary->start % page == 0) {
                *bias = binary->start - start;
                fitting++;
                break;
            }
        }
    }
    return fitting == 1;
}

static void open_source(Search *search, const Binary *binary, Source *source)
{
    if (!source->lacks_lines || !*binary->path || *binary->path == '[')
        return;
    g_autoptr(ElfFile) file = find_debug_file(search, binary, source);
    if (file && find_bias(file, binary, &source->bias))
        source->module = module_new(binary->path, g_steal_pointer(&file), NULL);
    else if (file)
        g_ptr_array_add(search->misses,
                        g_strdup_printf("only a part of the code of %s was mapped there; naming it "
                                        "needs the whole unstripped file",
                                        binary->path));
}

static Source *source_of(const Search *search, const Location *location)
{
    return location->binary ? &search->sources[location->binary->index] : NULL;
}

static const Location *name_location(void *context, Profile *profile, const Location *former)
{
    const Search *search = context;
    const Source *source = source_of(search, former);
    SourceFrames names = {0};
    if (source && source->module && !former->lines[0].line)
        names = symbolize_code(search->symbolizer, source->module, former->address - source->bias);
    if (names.named && (names.frames[0].line || former->lines[0].function->unnamed))
        return location_from_names(profile, former->binary, former->address, names);
    return profile_location(profile, former->binary, former->address, former->lines,
                            former->line_count);
}

/* Returns whether any was found. */
static bool open_sources(Search *search, const Profile *profile)
{
    Source *sources = search->sources;
    for (guint i = 0; i < profile->locations->len; i++) {
        const Location *location = profile->locations->pdata[i];
        if (location->binary) {
            Source *source = &sources[location->binary->index];
            source->lacks_names |= location->lines[0].function->unnamed;
            source->lacks_lines |= !location->lines[0].line;
        }
    }
    bool found = false;
    for (guint i = 0; i < profile->binaries->len; i++) {
        open_source(search, profile->binaries->pdata[i], &sources[i]);
        found |= sources[i].module && sources[i].lacks_names;
    }
    for (guint i = 0; i < profile->locations->len; i++) {
        const Location *location = profile->locations->pdata[i];
        const Source *source = source_of(search, location);
        if (source && source->module && !location->lines[0].line)
            symbolizer_expect(search->symbolizer, source->module, location->address - source->bias);
    }
    return found;
}

static void tell_all(const SymbolOptions *options, const GPtrArray *messages)
{
    for (guint i = 0; options->on_progress && i < messages->len; i++)
        options->on_progress(messages->pdata[i]);
}

bool profile_name_late(Profile *profile, const SymbolOptions *options, GError **error)
{
    if (!options->debug_dirs && !options->debuginfod)
        return true;
    if (!debug_dirs_check(options->debug_dirs, error))
        return false;
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) misses = g_ptr_array_new_with_free_func(g_free);
    guint count = profile->binaries->len;
    g_autofree Source *sources = g_new0(Source, count);
    Search search = {symbolizer_new(options), NULL, refusals, misses, sources};
    bool is_refused = !open_sources(&search, profile) && refusals->len;
    if (!is_refused) {
        profile_replace_locations(profile, name_location, &search);
        tell_all(options, refusals);
        tell_all(options, misses);
    }
    for (guint i = 0; i < count; i++)
        g_clear_pointer(&sources[i].module, module_unref);
    g_clear_pointer(&search.folders, g_hash_table_unref);
    symbolizer_free(search.symbolizer);
    return !is_refused || fail(error, "%s. Give the debug file of that very build",
                               (const char *)refusals->pdata[0]);
}
