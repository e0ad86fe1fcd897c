#include "profile/profile.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/own_code.h"

#include <inttypes.h>

/* Sets that find an item by its contents. The Profile's arrays own the items. */
struct ProfileIndex {
    GHashTable *strings;     /* owns them */
    GHashTable *own_strings; /* the same by address, to spare hashing a string that comes back */
    GHashTable *functions, *binaries, *locations, *stacks, *samples;
    const char *empty;
};

static unsigned function_hash(const void *item)
{
    const Function *function = item;
    return hash_add(hash_add(0, (uintptr_t)function->name), (uintptr_t)function->file);
}

static gboolean function_equal(const void *first, const void *second)
{
    const Function *a = first, *b = second;
    return a->name == b->name && a->system_name == b->system_name && a->file == b->file &&
           a->start_line == b->start_line;
}

static unsigned binary_hash(const void *item)
{
    const Binary *binary = item;
    return hash_add(hash_add(0, (uintptr_t)binary->path), binary->start);
}

static gboolean binary_equal(const void *first, const void *second)
{
    const Binary *a = first, *b = second;
    return a->start == b->start && a->end == b->end && a->offset == b->offset &&
           a->path == b->path && a->build_id == b->build_id;
}

static unsigned location_hash(const void *item)
{
    const Location *location = item;
    unsigned hash = hash_add(0, location->address);
    for (size_t i = 0; i < location->line_count; i++)
        hash = hash_add(hash_add(hash, (uintptr_t)location->lines[i].function),
                        location->lines[i].line);
    return hash;
}

static gboolean location_equal(const void *first, const void *second)
{
    const Location *a = first, *b = second;
    if (a->binary != b->binary || a->address != b->address || a->line_count != b->line_count)
        return false;
    for (size_t i = 0; i < a->line_count; i++)
        if (a->lines[i].function != b->lines[i].function || a->lines[i].line != b->lines[i].line)
            return false;
    return true;
}

static unsigned stack_hash(const void *item)
{
    const Stack *stack = item;
    return hash_words(0, stack->locations, stack->depth);
}

static gboolean stack_equal(const void *first, const void *second)
{
    const Stack *a = first, *b = second;
    return a->depth == b->depth && !memcmp(a->locations, b->locations, a->depth * sizeof(void *));
}

static unsigned sample_hash(const void *item)
{
    const Sample *sample = item;
    return hash_add(labels_hash(&sample->labels), (uintptr_t)sample->stack);
}

static gboolean sample_equal(const void *first, const void *second)
{
    const Sample *a = first, *b = second;
    return a->stack == b->stack && labels_identical(&a->labels, &b->labels);
}

Profile *profile_new(void)
{
    ProfileIndex index = {
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .own_strings = g_hash_table_new(NULL, NULL),
        .functions = g_hash_table_new(function_hash, function_equal),
        .binaries = g_hash_table_new(binary_hash, binary_equal),
        .locations = g_hash_table_new(location_hash, location_equal),
        .stacks = g_hash_table_new(stack_hash, stack_equal),
        .samples = g_hash_table_new(sample_hash, sample_equal),
    };
    Profile profile = {
        .samples = g_ptr_array_new_with_free_func(g_free),
        .stacks = g_ptr_array_new_with_free_func(g_free),
        .locations = g_ptr_array_new_with_free_func(g_free),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .binaries = g_ptr_array_new_with_free_func(g_free),
        .command = "",
        .method = "",
        .notes = g_ptr_array_new(),
        .filter = "",
        .stalls = g_array_new(FALSE, FALSE, sizeof(Stall)),
        .lifetimes = g_array_new(FALSE, FALSE, sizeof(Lifetime)),
        .timed_samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
        .slices = g_array_new(FALSE, FALSE, sizeof(Slice)),
        .scale = 1,
        .index = g_memdup2(&index, sizeof index),
    };
    profile.index->empty = profile_string(&profile, "");
    return g_memdup2(&profile, sizeof profile);
}

void profile_free(Profile *profile)
{
    ProfileIndex *index = profile->index;
    GHashTable *sets[] = {index->strings,   index->own_strings, index->functions, index->binaries,
                          index->locations, index->stacks,      index->samples};
    GPtrArray *arrays[] = {profile->samples,   profile->stacks,   profile->locations,
                           profile->functions, profile->binaries, profile->notes};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        g_hash_table_unref(sets[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    GArray *lists[] = {profile->stalls, profile->lifetimes, profile->timed_samples,
                       profile->slices};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(lists[i]);
    g_free(index);
    g_free(profile);
}

const char *profile_string(Profile *profile, const char *bytes)
{
    ProfileIndex *index = profile->index;
    if (g_hash_table_contains(index->own_strings, bytes))
        return bytes;
    char *text = text_printable(bytes), *known = g_hash_table_lookup(index->strings, text);
    if (known) {
        g_free(text);
        return known;
    }
    g_hash_table_add(index->strings, text);
    g_hash_table_add(index->own_strings, text);
    return text;
}

/* Takes the item, and returns the one that the profile keeps. */
static void *intern(GHashTable *set, GPtrArray *array, void *item)
{
    void *known = g_hash_table_lookup(set, item);
    if (known) {
        g_free(item);
        return known;
    }
    g_hash_table_add(set, item);
    g_ptr_array_add(array, item);
    return item;
}

const Function *profile_function(Profile *profile, const Function *function)
{
    Function own = {
        .index = profile->functions->len,
        .name = profile_string(profile, function->name),
        .system_name = profile_string(profile, function->system_name),
        .file = profile_string(profile, function->file),
        .start_line = function->start_line,
        .unnamed = function->unnamed,
    };
    return intern(profile->index->functions, profile->functions, g_memdup2(&own, sizeof own));
}

const Binary *profile_binary(Profile *profile, const Binary *binary)
{
    Binary own = *binary;
    own.index = profile->binaries->len;
    own.path = profile_string(profile, binary->path);
    own.build_id = profile_string(profile, binary->build_id);
    return intern(profile->index->binaries, profile->binaries, g_memdup2(&own, sizeof own));
}

static const Line *find_own_line(const Location *location)
{
    const char *path = location->binary ? location->binary->path : "";
    for (const Line *line = location->lines; line < location->lines + location->line_count; line++)
        if (frame_is_own(path, line->function->name, line->function->file))
            return line;
    return NULL;
}

const Location *profile_location(Profile *profile, const Binary *binary, uint64_t address,
                                 const Line *lines, size_t line_count)
{
    Location *location = g_malloc(sizeof *location + line_count * sizeof *lines);
    location->index = profile->locations->len;
    location->binary = binary;
    location->address = address;
    location->line_count = line_count;
    memcpy(location->lines, lines, line_count * sizeof *lines);
    location->own_line = find_own_line(location);
    return intern(profile->index->locations, profile->locations, location);
}

static const Location *location_named(Profile *profile, const Binary *binary, uint64_t address,
                                      const char *name, bool unnamed)
{
    Function function = {.name = name, .system_name = name, .file = "", .unnamed = unnamed};
    return profile_location(profile, binary, address,
                            &(Line){profile_function(profile, &function), 0}, 1);
}

const Location *profile_marker(Profile *profile, const char *marker)
{
    return location_named(profile, NULL, 0, marker, false);
}

const Location *profile_unnamed_location(Profile *profile, const Binary *binary, uint64_t address)
{
    g_autofree char *file =
        g_path_get_basename(binary && *binary->path ? binary->path : "[unknown]");
    g_autofree char *name = g_strdup_printf(
        "%.255s+0x%" PRIx64, file, binary ? address - binary->start + binary->offset : address);
    return location_named(profile, binary, address, name, true);
}

Labels profile_labels(Profile *profile, const Labels *labels)
{
    Labels own = *labels;
    const char **texts[] = {&own.process, &own.thread, &own.syscall,
                            &own.wait,    &own.holder, &own.holder_stack};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] =
            *texts[i] && **texts[i] ? profile_string(profile, *texts[i]) : profile->index->empty;
    return own;
}

const Stack *profile_stack(Profile *profile, const Location *const *locations, size_t depth)
{
    Stack *stack = g_malloc(sizeof *stack + depth * sizeof *locations);
    stack->index = profile->stacks->len;
    stack->depth = depth;
    for (size_t i = 0; i < depth; i++)
        stack->locations[i] = locations[i];
    return intern(profile->index->stacks, profile->stacks, stack);
}

void profile_replace_locations(Profile *profile, LocationMaker *make, void *context)
{
    g_autoptr(GPtrArray) former = profile->locations;
    g_autofree const Location **made = g_new(const Location *, former->len);
    profile->locations = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_remove_all(profile->index->locations);
    for (guint i = 0; i < former->len; i++)
        made[i] = make(context, profile, former->pdata[i]);
    g_hash_table_remove_all(profile->index->stacks);
    for (guint i = 0; i < profile->stacks->len; i++) {
        Stack *stack = profile->stacks->pdata[i];
        for (uint32_t j = 0; j < stack->depth; j++)
            stack->locations[j] = made[stack->locations[j]->index];
        g_hash_table_add(profile->index->stacks, stack);
    }
}

void profile_add(Profile *profile, const Stack *stack, const Labels *labels, int64_t count,
                 int64_t wall_ns)
{
    Sample own = {.stack = stack, .labels = profile_labels(profile, labels)};
    Sample *sample = intern(profile->index->samples, profile->samples, g_memdup2(&own, sizeof own));
    sample->count += count;
    sample->wall_ns += wall_ns;
}

void profile_add_note(Profile *profile, const char *note)
{
    const char *own = profile_string(profile, note);
    if (!g_ptr_array_find(profile->notes, own, NULL))
        g_ptr_array_add(profile->notes, (char *)own);
}

void profile_add_filter(Profile *profile, const char *options)
{
    if (strstr(profile->filter, options))
        return;
    g_autofree char *both = g_strconcat(profile->filter, " ", options, NULL);
    profile->filter = profile_string(profile, g_strchug(both));
}

/* Into an array that falls by the int64_t at this offset. */
static void keep_longest(GArray *array, const void *item, size_t offset, guint most)
{
    guint at = array->len, size = g_array_get_element_size(array);
    while (at && G_STRUCT_MEMBER(int64_t, array->data, (size_t)(at - 1) * size + offset) <
                     G_STRUCT_MEMBER(int64_t, item, offset))
        at--;
    g_array_insert_vals(array, at, item, 1);
    g_array_set_size(array, MIN(array->len, most));
}

void profile_add_stall(Profile *profile, Stall stall)
{
    stall.sample.labels = profile_labels(profile, &stall.sample.labels);
    keep_longest(profile->stalls, &stall, offsetof(Stall, sample.wall_ns), MOST_STALLS);
}

void profile_add_lifetime(Profile *profile, Lifetime lifetime)
{
    lifetime.name = profile_string(profile, lifetime.name);
    keep_longest(profile->lifetimes, &lifetime, offsetof(Lifetime, wall_ns), MOST_LIFETIMES);
}

int64_t profile_room_ns(const Profile *profile)
{
    int64_t room_ns = INT64_MAX / 2;
    for (guint i = 0; i < profile->samples->len; i++)
        room_ns -= ((const Sample *)profile->samples->pdata[i])->wall_ns;
    return room_ns;
}

void profile_keep(Profile *profile, bool (*keeps)(const void *, const Stack *, const Labels *),
                  const void *context)
{
    gsize count;
    g_autofree Sample **samples = (Sample **)g_ptr_array_steal(profile->samples, &count);
    for (gsize i = 0; i < count; i++) {
        if (keeps(context, samples[i]->stack, &samples[i]->labels)) {
            g_ptr_array_add(profile->samples, samples[i]);
            continue;
        }
        profile->facts.left_out_ns += samples[i]->wall_ns;
        g_hash_table_remove(profile->index->samples, samples[i]);
        g_free(samples[i]);
    }
    for (guint i = profile->stalls->len; i--;) {
        const Sample *sample = &g_array_index(profile->stalls, Stall, i).sample;
        if (!keeps(context, sample->stack, &sample->labels))
            profile->facts.stalls = g_array_remove_index(profile->stalls, i)->len;
    }
}
