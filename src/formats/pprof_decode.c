/* From a pprof message, whoever wrote it, to a Profile. Every id, index and number is checked. */
#include "formats/pprof.h"

#include "base/error.h"
#include "formats/pprof_columns.h"
#include "formats/pprof_comments.h"

#include <string.h>

/* A small file can stand for far more work than its size suggests. */
enum {
    MAX_UNPACKED_MB = 2048,
    MAX_STRING_SIZE = 1 << 20,
    MAX_COMMENTS = 10000,
    MAX_FRAMES_IN_ALL = 500 * 1000 * 1000,
    ARENA_BLOCK_SIZE = 1 << 20,
};
#define MAX_TOTAL (INT64_MAX / 2)                        /* in nanoseconds, 146 years */
#define LONGEST_DURATION_NS INT64_C(1000000000000000000) /* 31 years */

/* protobuf-c's millions of small allocations, made at no cost and freed at once. */
typedef struct {
    GPtrArray *blocks;
    char *next;
    size_t left, total;
    bool exhausted;
} Arena;

typedef struct {
    Profile *profile;
    const Pprof__Profile *message;
    const char *sample_type;
    GPtrArray *strings;                           /* the profile's copies, by index */
    GHashTable *binaries, *functions, *locations; /* the profile's, by id */
    GArray *lines;                                /* of the location at hand */
    GPtrArray *stack;                             /* of the sample at hand */
    const char *damage;                           /* the first thing found wrong */

    Columns columns;
    int64_t frames, wall_left_ns, count_left;
} Decoder;

static void *arena_allocate(void *context, size_t size)
{
    Arena *arena = context;
    size = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    if (size > arena->left || !arena->next) {
        size_t block_size = MAX(size, ARENA_BLOCK_SIZE);
        arena->total += block_size;
        char *block = arena->total >> 20 > MAX_UNPACKED_MB ? NULL : g_try_malloc(block_size);
        if ((arena->exhausted = !block))
            return NULL;
        g_ptr_array_add(arena->blocks, arena->next = block);
        arena->left = block_size;
    }
    arena->left -= size;
    arena->next += size;
    return arena->next - size;
}

static void arena_keep(G_GNUC_UNUSED void *context, G_GNUC_UNUSED void *memory)
{
}

static void note_damage(Decoder *decoder, const char *damage)
{
    decoder->damage = decoder->damage ?: damage;
}

static const char *string_at(Decoder *decoder, int64_t index)
{
    if (index >= 0 && index < decoder->strings->len)
        return decoder->strings->pdata[index];
    note_damage(decoder, "refers to a string that it does not hold");
    return "";
}

static void define(Decoder *decoder, GHashTable *table, uint64_t id, const void *item)
{
    if (!id)
        note_damage(decoder,
                    "uses the id 0, which the format reserves; go tool pprof refuses it too");
    else if (!g_hash_table_insert(table, GSIZE_TO_POINTER(id), (void *)item))
        note_damage(decoder, "gives two things one id, as when files were joined with cat");
}

static const void *look_up(Decoder *decoder, GHashTable *table, uint64_t id)
{
    const void *item = g_hash_table_lookup(table, GSIZE_TO_POINTER(id));
    if (!item)
        note_damage(decoder, "refers to a location or function that it does not hold");
    return item;
}

static void decode_string(Decoder *decoder, ProtobufCBinaryData data)
{
    if (data.len > MAX_STRING_SIZE)
        note_damage(decoder, "holds a name longer than the limit of 1 MB");
    g_autofree char *text = g_strndup(data.len ? (char *)data.data : "", data.len);
    g_ptr_array_add(decoder->strings, (char *)profile_string(decoder->profile, text));
}

static void decode_mapping(Decoder *decoder, const Pprof__Mapping *mapping)
{
    Binary binary = {
        .start = mapping->memory_start,
        .end = mapping->memory_limit,
        .offset = mapping->file_offset,
        .path = string_at(decoder, mapping->filename),
        .build_id = string_at(decoder, mapping->build_id),
    };
    define(decoder, decoder->binaries, mapping->id, profile_binary(decoder->profile, &binary));
}

static int small_number(int64_t number)
{
    return number > 0 && number <= INT_MAX ? (int)number : 0;
}

/* The format has no field for this, so the names that wcprof makes up must tell. */
static bool is_made_up(const char *name)
{
    const char *offset = strrchr(name, '+');
    return !strcmp(name, "[jit]") || (offset && g_str_has_prefix(offset, "+0x") &&
                                      !offset[3 + strspn(offset + 3, "0123456789abcdef")]);
}

static void decode_function(Decoder *decoder, const Pprof__Function *message)
{
    Function function = {
        .name = string_at(decoder, message->name),
        .system_name = string_at(decoder, message->system_name),
        .file = string_at(decoder, message->filename),
        .start_line = small_number(message->start_line),
    };
    if (!*function.name)
        function.name = *function.system_name ? function.system_name : "[unknown]";
    function.unnamed = is_made_up(function.name);
    define(decoder, decoder->functions, message->id, profile_function(decoder->profile, &function));
}

static void decode_location(Decoder *decoder, const Pprof__Location *message)
{
    const Binary *binary =
        g_hash_table_lookup(decoder->binaries, GSIZE_TO_POINTER(message->mapping_id));
    Line *lines = (Line *)g_array_set_size(decoder->lines, message->n_line)->data;
    for (size_t i = 0; i < message->n_line; i++)
        lines[i] = (Line){look_up(decoder, decoder->functions, message->line[i]->function_id),
                          small_number(message->line[i]->line)};
    if (decoder->damage)
        return;
    Profile *profile = decoder->profile;
    define(decoder, decoder->locations, message->id,
           message->n_line
               ? profile_location(profile, binary, message->address, lines, message->n_line)
               : profile_unnamed_location(profile, binary, message->address));
}

static Labels decode_labels(Decoder *decoder, const Pprof__Sample *sample)
{
    Labels labels = {
        .state = decoder->columns.measures == MEASURES_WAITS ? STATE_SLEEPING : STATE_RUNNING,
        .stateless = decoder->columns.measures == MEASURES_WALL,
    };
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        const char *key = string_at(decoder, label->key), *text = string_at(decoder, label->str);
        if (!strcmp(key, "state"))
            labels.stateless &= !state_parse(text, &labels.state);
        else if (!strcmp(key, "mode"))
            mode_parse(text, &labels.mode);
        else if (!strcmp(key, "thread"))
            labels.thread = text;
        else if (!strcmp(key, "tid"))
            labels.tid = small_number(label->num);
        else if (!strcmp(key, "process"))
            labels.process = text;
        else if (!strcmp(key, "pid"))
            labels.pid = small_number(label->num);
        else if (!strcmp(key, "syscall"))
            labels.syscall = text;
        else if (!strcmp(key, "wait"))
            labels.wait = text;
        else if (!strcmp(key, "holder"))
            labels.holder = text;
        else if (!strcmp(key, "holder_stack"))
            labels.holder_stack = text;
    }
    if (labels.state != STATE_RUNNING || labels.stateless)
        labels.mode = MODE_UNKNOWN;
    return labels;
}

static const Stack *decode_stack(Decoder *decoder, const Pprof__Sample *sample)
{
    g_ptr_array_set_size(decoder->stack, (int)MAX(sample->n_location_id, 1));
    const Location **locations = (const Location **)decoder->stack->pdata;
    for (size_t i = 0; i < sample->n_location_id; i++) {
        if (!(locations[i] = look_up(decoder, decoder->locations, sample->location_id[i])))
            return NULL;
        decoder->frames += locations[i]->line_count;
    }
    if (!sample->n_location_id)
        locations[0] = profile_marker(decoder->profile, FRAME_LOST);
    if (decoder->frames > MAX_FRAMES_IN_ALL)
        note_damage(decoder, "holds more than the limit of 500 million frames");
    return profile_stack(decoder->profile, locations, decoder->stack->len);
}

/* A stall is a sample with no time, and with these labels. */
static bool decode_stall(Decoder *decoder, const Pprof__Sample *message, Sample sample)
{
    if (sample.wall_ns)
        return false;
    Stall stall = {.sample = sample};
    for (size_t i = 0; i < message->n_label; i++) {
        const Pprof__Label *label = message->label[i];
        const char *key = string_at(decoder, label->key);
        if (!strcmp(key, "stall_start"))
            stall.start_unix_ns = CLAMP(label->num, 0, MAX_TOTAL);
        else if (!strcmp(key, "stall_length"))
            stall.sample.wall_ns = CLAMP(label->num, 0, MAX_TOTAL);
        else if (!strcmp(key, "stall_unfinished"))
            stall.unfinished = true;
    }
    if (stall.sample.wall_ns)
        profile_add_stall(decoder->profile, stall);
    return stall.sample.wall_ns;
}

static void decode_sample(Decoder *decoder, const Pprof__Sample *sample)
{
    size_t columns = decoder->message->n_sample_type;
    if (sample->n_value != columns)
        return note_damage(decoder, "has a sample with the wrong number of values");
    int64_t time = sample->value[decoder->columns.time];
    int64_t count = decoder->columns.count < columns ? sample->value[decoder->columns.count] : 0;
    if (time < 0 || count < 0)
        return note_damage(decoder, "holds negative times, as a difference of two profiles does");
    if (time > decoder->wall_left_ns / decoder->columns.unit_ns || count > decoder->count_left)
        return note_damage(decoder, "adds up to more than the limit of 146 years");
    int64_t wall_ns = time * decoder->columns.unit_ns;
    decoder->wall_left_ns -= wall_ns;
    decoder->count_left -= count;

    Sample whole = {decode_stack(decoder, sample), decode_labels(decoder, sample), count, wall_ns};
    if (whole.stack && !decode_stall(decoder, sample, whole) && (count || wall_ns))
        profile_add(decoder->profile, whole.stack, &whole.labels, count, wall_ns);
}

static bool merge_facts(Decoder *decoder, GError **error)
{
    const Pprof__Profile *message = decoder->message;
    RecordingFacts *facts = &decoder->profile->facts;
    if (message->time_nanos > 0)
        facts->start_unix_ns = MIN(facts->start_unix_ns ?: INT64_MAX, message->time_nanos);
    /* Some writers put the time of day here, or the period. */
    if (message->duration_nanos < LONGEST_DURATION_NS &&
        message->duration_nanos != decoder->columns.period_ns)
        facts->duration_ns += CLAMP(message->duration_nanos, 0, MAX_TOTAL - facts->duration_ns);
    facts->period_ns = MAX(facts->period_ns, decoder->columns.period_ns);

    if (message->n_comment > MAX_COMMENTS)
        return fail(error, "it holds more than the limit of %d comments", MAX_COMMENTS);
    for (size_t i = 0; i < message->n_comment; i++)
        if (!pprof_comment_parse(decoder->profile, string_at(decoder, message->comment[i]), error))
            return false;
    return true;
}

static bool decode_message(Decoder *decoder, GError **error)
{
    const Pprof__Profile *message = decoder->message;
    for (size_t i = 0; i < message->n_string_table && !decoder->damage; i++)
        decode_string(decoder, message->string_table[i]);
    if (!decoder->damage && (!pprof_choose_columns(message, decoder->strings, decoder->sample_type,
                                                   &decoder->columns, error) ||
                             !merge_facts(decoder, error)))
        return false;
    for (size_t i = 0; i < message->n_mapping && !decoder->damage; i++)
        decode_mapping(decoder, message->mapping[i]);
    for (size_t i = 0; i < message->n_function && !decoder->damage; i++)
        decode_function(decoder, message->function[i]);
    for (size_t i = 0; i < message->n_location && !decoder->damage; i++)
        decode_location(decoder, message->location[i]);
    for (size_t i = 0; i < message->n_sample && !decoder->damage; i++)
        decode_sample(decoder, message->sample[i]);
    return !decoder->damage || fail(error, "it %s", decoder->damage);
}

bool pprof_decode(Profile *into, const uint8_t *bytes, size_t size, const char *sample_type,
                  GError **error)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
    Arena arena = {.blocks = blocks};
    const Pprof__Profile *message = pprof__profile__unpack(
        &(ProtobufCAllocator){arena_allocate, arena_keep, &arena}, size, bytes);
    if (arena.exhausted)
        return fail(error, "it needs more memory than there is, or than the limit of %d MB",
                    MAX_UNPACKED_MB);
    if (!message || !message->n_sample_type || !message->n_string_table ||
        message->string_table[0].len)
        return fail(error, "it is not a pprof profile, or only part of one");

    g_autoptr(GPtrArray) strings = g_ptr_array_new(), stack = g_ptr_array_new();
    g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    Decoder decoder = {into,
                       message,
                       sample_type,
                       strings,
                       binaries,
                       functions,
                       locations,
                       lines,
                       stack,
                       .wall_left_ns = profile_room_ns(into),
                       .count_left = MAX_TOTAL};
    for (guint i = 0; i < into->samples->len; i++)
        decoder.count_left -= ((const Sample *)into->samples->pdata[i])->count;
    return decode_message(&decoder, error);
}
