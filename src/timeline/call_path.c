#include "timeline/call_path.h"

#include "base/hash.h"
#include "profile/labels.h"

typedef enum {
    SITE_IN_MODULE,
    SITE_GENERATED,
    SITE_OF_RUNTIME,
    SITE_IN_KERNEL,
    SITE_MARKER,
} SiteKind;

struct Site {
    SiteKind kind;
    unsigned references;
    void *owner;      /* its Module, its JitMap, or its interned name */
    uint64_t address; /* link-time, in a module */
    CodeRange range;
    GRefString *file; /* this and the lines are a runtime's */
    int line, start_line;
    bool was_asked;
    SourceFrame *frame; /* outside modules, once its name is known */
};

enum {
    MAX_KERNEL_FRAMES = 64,
    MAX_DEPTH = MAX_KERNEL_FRAMES + MAX_FRAMES + 1,
};

struct PathTable {
    Symbolizer *symbolizer;
    GHashTable *sites, *paths;
    CallPath *draft; /* with room for MAX_DEPTH */
};

static unsigned site_hash(const void *item)
{
    const Site *site = item;
    return hash_add((unsigned)(uintptr_t)site->owner, site->address + (unsigned)site->line);
}

static gboolean site_equal(const void *first, const void *second)
{
    const Site *a = first, *b = second;
    return a->owner == b->owner && a->address == b->address && a->file == b->file &&
           a->line == b->line && a->start_line == b->start_line;
}

static void site_free(void *item)
{
    Site *site = item;
    if (site->kind == SITE_IN_MODULE)
        symbolizer_forget(site->owner, site->address);
    if (site->kind == SITE_IN_MODULE)
        module_unref(site->owner);
    else if (site->kind == SITE_GENERATED)
        jit_map_unref(site->owner);
    else if (site->kind == SITE_OF_RUNTIME)
        g_ref_string_release(site->owner);
    g_clear_pointer(&site->file, g_ref_string_release);
    g_free(site->frame);
    g_free(site);
}

static unsigned path_hash(const void *path)
{
    return ((const CallPath *)path)->hash;
}

static gboolean path_equal(const void *first, const void *second)
{
    const CallPath *a = first, *b = second;
    return a->depth == b->depth && !memcmp(a->sites, b->sites, a->depth * sizeof(Site *));
}

static size_t path_size(size_t depth)
{
    return sizeof(CallPath) + depth * sizeof(Site *);
}

PathTable *path_table_new(Symbolizer *symbolizer)
{
    PathTable *table = g_new(PathTable, 1);
    *table = (PathTable){
        .symbolizer = symbolizer,
        .sites = g_hash_table_new_full(site_hash, site_equal, site_free, NULL),
        .paths = g_hash_table_new_full(path_hash, path_equal, g_free, NULL),
        .draft = g_malloc0(path_size(MAX_DEPTH)),
    };
    table->draft->table = table;
    return table;
}

void path_table_free(PathTable *table)
{
    g_hash_table_unref(table->paths);
    g_hash_table_unref(table->sites);
    g_free(table->draft);
    g_free(table);
}

static void draft_site(PathTable *table, const Site *wanted)
{
    Site *site = g_hash_table_lookup(table->sites, wanted);
    if (!site) {
        site = g_memdup2(wanted, sizeof *site);
        if (site->kind == SITE_IN_MODULE)
            symbolizer_expect(table->symbolizer, module_ref(site->owner), site->address);
        else if (site->kind == SITE_GENERATED)
            jit_map_ref(site->owner);
        else if (site->kind == SITE_OF_RUNTIME)
            g_ref_string_acquire(site->owner);
        if (site->file)
            g_ref_string_acquire(site->file);
        if (site->kind == SITE_GENERATED)
            jit_map_refresh(table->symbolizer, site->owner);
        g_hash_table_add(table->sites, site);
    }
    table->draft->sites[table->draft->depth++] = site;
}

/* There are only so many markers and kernel functions, so their names are kept for good. */
static void draft_name(PathTable *table, SiteKind kind, const char *name)
{
    draft_site(table, &(Site){.kind = kind, .owner = (void *)g_intern_string(name)});
}

static CallPath *finish_draft(PathTable *table)
{
    CallPath *draft = table->draft;
    draft->hash = hash_words(0, draft->sites, draft->depth);
    CallPath *path = g_hash_table_lookup(table->paths, draft);
    if (!path) {
        path = g_memdup2(draft, path_size(draft->depth));
        for (size_t i = 0; i < path->depth; i++)
            path->sites[i]->references++;
        g_hash_table_add(table->paths, path);
    }
    draft->depth = 0;
    return call_path_ref(path);
}

static CallPath *finish_with(PathTable *table, const char *marker)
{
    draft_name(table, SITE_MARKER, marker);
    return finish_draft(table);
}

CallPath *call_path_from_stack(PathTable *table, AddressSpace *space, JitMap *jit,
                               const MixedStack *stack, char **kernel_frames)
{
    for (size_t i = 0; kernel_frames && kernel_frames[i] && i < MAX_KERNEL_FRAMES; i++)
        draft_name(table, SITE_IN_KERNEL, kernel_frames[i]);
    const CodeRange *range = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        const MixedFrame *frame = &stack->frames[i];
        if (frame->name) {
            draft_site(table, &(Site){SITE_OF_RUNTIME, .owner = frame->name, .file = frame->file,
                                      .line = frame->line, .start_line = frame->start_line});
            continue;
        }
        uint64_t address = frame->address;
        if (!range || address < range->start || address >= range->end)
            range = address_space_find_code(space, address);
        /* It was mapped too briefly to be seen, and would be a new stack in every process. */
        if (!range)
            return finish_with(table, i ? FRAME_TRUNCATED : FRAME_LOST);
        if (range->module)
            draft_site(table, &(Site){SITE_IN_MODULE, .owner = range->module,
                                      .address = address - range->bias, .range = *range});
        else
            draft_site(table, &(Site){SITE_GENERATED, .owner = jit, .address = address});
    }
    return stack->is_whole ? finish_draft(table) : finish_with(table, FRAME_TRUNCATED);
}

CallPath *call_path_from_marker(PathTable *table, const char *marker)
{
    return finish_with(table, marker);
}

CallPath *call_path_ref(CallPath *path)
{
    path->references++;
    return path;
}

void call_path_unref(CallPath *path)
{
    if (--path->references)
        return;
    PathTable *table = path->table;
    for (size_t i = 0; i < path->depth; i++)
        if (!--path->sites[i]->references)
            g_hash_table_remove(table->sites, path->sites[i]);
    g_hash_table_remove(table->paths, path);
}

SourceFrames call_path_shown_frames(const CallPath *path, size_t index)
{
    SourceFrames names = call_path_frames(path, index);
    const char *function = names.frames[names.count - 1].name;
    if (index + 1 < path->depth && (g_str_has_prefix(function, "__syscall_cancel") ||
                                    g_str_equal(function, "__internal_syscall_cancel")))
        names.count = 0;
    return names;
}

void call_path_prepare_frames(const CallPath *path)
{
    for (size_t i = 0; i < path->depth; i++)
        if (path->sites[i]->kind == SITE_IN_MODULE)
            symbolizer_name_expected(path->table->symbolizer, path->sites[i]->owner);
}

/* NULL for generated code whose line is not in the map yet. */
static SourceFrame *name_site(Symbolizer *symbolizer, Site *site)
{
    const char *file = site->kind == SITE_IN_KERNEL ? KERNEL_FILE : site->file ? site->file : "";
    SourceFrame frame = {site->owner, site->owner, file, site->line, site->start_line};
    bool is_named = site->kind != SITE_GENERATED ||
                    symbolize_jit(symbolizer, site->owner, site->address, site->was_asked, &frame);
    site->was_asked = true;
    return is_named ? g_memdup2(&frame, sizeof frame) : NULL;
}

SourceFrames call_path_frames(const CallPath *path, size_t index)
{
    static const SourceFrame unnamed = {UNNAMED_GENERATED_CODE, UNNAMED_GENERATED_CODE, .file = ""};
    Site *site = path->sites[index];
    if (site->kind == SITE_IN_MODULE)
        return symbolize_code(path->table->symbolizer, site->owner, site->address);
    if (!site->frame)
        site->frame = name_site(path->table->symbolizer, site);
    return (SourceFrames){.named = site->frame, 1, site->frame ?: &unnamed};
}

const CodeRange *site_range(const Site *site)
{
    return site->kind == SITE_IN_MODULE ? &site->range : NULL;
}

uint64_t site_address(const Site *site)
{
    return site->address + site->range.bias;
}
