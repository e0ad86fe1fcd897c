#include "timeline/naming.h"

#include "base/hash.h"

struct Naming {
    Profile *profile;
    GHashTable *binaries;  /* by CodeRange */
    GHashTable *locations; /* by Site */
    GPtrArray *stack;
};

/* Processes that map one file at different addresses share one Binary. */
static unsigned range_hash(const void *item)
{
    const CodeRange *range = item;
    return hash_add((unsigned)range->offset, (uintptr_t)range->module);
}

static gboolean range_equal(const void *first, const void *second)
{
    const CodeRange *a = first, *b = second;
    return a->module == b->module && a->offset == b->offset &&
           a->end - a->start == b->end - b->start;
}

static const Binary *binary_of(Naming *naming, const CodeRange *range)
{
    const Binary *binary = g_hash_table_lookup(naming->binaries, range);
    if (!binary) {
        binary = profile_binary(naming->profile, &(Binary){
                                                     .start = range->start,
                                                     .end = range->end,
                                                     .offset = range->offset,
                                                     .path = module_path(range->module),
                                                     .build_id = module_build_id(range->module),
                                                 });
        g_hash_table_insert(naming->binaries, (void *)range, (void *)binary);
    }
    return binary;
}

Naming *naming_new(Profile *profile, const CodeRange *main_program)
{
    Naming *naming = g_new(Naming, 1);
    *naming = (Naming){
        .profile = profile,
        .binaries = g_hash_table_new(range_hash, range_equal),
        .locations = g_hash_table_new(NULL, NULL),
        .stack = g_ptr_array_new(),
    };
    if (main_program)
        binary_of(naming, main_program);
    return naming;
}

void naming_free(Naming *naming)
{
    g_hash_table_unref(naming->binaries);
    g_hash_table_unref(naming->locations);
    g_ptr_array_unref(naming->stack);
    g_free(naming);
}

const Location *location_from_names(Profile *profile, const Binary *binary, uint64_t address,
                                    SourceFrames names)
{
    g_autofree Line *lines = g_new(Line, names.count);
    for (size_t i = 0; i < names.count; i++) {
        const SourceFrame *frame = &names.frames[i];
        Function function = {.name = frame->name,
                             frame->system_name,
                             frame->file,
                             frame->start_line,
                             .unnamed = !names.named && i + 1 == names.count};
        lines[i] = (Line){profile_function(profile, &function), frame->line};
    }
    return profile_location(profile, binary, address, lines, names.count);
}

static const Location *name_site(Naming *naming, const CallPath *path, size_t index)
{
    const CodeRange *range = site_range(path->sites[index]);
    const Binary *binary = range ? binary_of(naming, range) : NULL;
    uint64_t address = site_address(path->sites[index]);
    if (range)
        address += binary->start - range->start;
    return location_from_names(naming->profile, binary, address, call_path_frames(path, index));
}

const Stack *naming_stack(Naming *naming, const CallPath *path)
{
    GPtrArray *stack = naming->stack;
    g_ptr_array_set_size(stack, 0);
    for (size_t i = 0; i < path->depth; i++) {
        void *location = g_hash_table_lookup(naming->locations, path->sites[i]);
        if (!location && call_path_shown_frames(path, i).count) {
            location = (void *)name_site(naming, path, i);
            g_hash_table_insert(naming->locations, path->sites[i], location);
        }
        if (location)
            g_ptr_array_add(stack, location);
    }
    return profile_stack(naming->profile, (const Location **)stack->pdata, stack->len);
}
