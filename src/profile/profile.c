#include "profile/profile.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/own_code.h"

/* Sets that find an item by its contents. The Profile's arrays own the items. */
struct ProfileIndex {
    GHashTable *strings;     /* owns them */
    GHashTable *own_strings; /* the same by address, to spare hashing a string that comes back */
    GHashTable *functions, *binaries, *locations, *stacks, *samples;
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
        .index = g_memdup2(&index, sizeof index),
    };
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

const Stack *profile_stack(Profile *profile, const Location *const *locations, size_t depth)
{
    Stack *stack = g_malloc(sizeof *stack + depth * sizeof *locations);
    stack->index = profile->stacks->len;
    stack->depth = depth;
    for (size_t i = 0; i < depth; i++)
        stack->locations[i] = locations[i];
    return intern(profile->index->stacks, profile->stacks, stack);
}

void profile_add(Profile *profile, const Stack *stack, const Labels *labels, int64_t count,
                 int64_t wall_ns)
{
    Sample own = {.stack = stack, .labels = *labels};
    own.labels.process = profile_string(profile, labels->process);
    own.labels.thread = profile_string(profile, labels->thread);
    own.labels.syscall = profile_string(profile, labels->syscall);
    own.labels.wait = profile_string(profile, labels->wait);
    own.labels.holder = profile_string(profile, labels->holder ?: "");
    own.labels.holder_stack = profile_string(profile, labels->holder_stack ?: "");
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
