/* From a pprof message, whoever wrote it, to a Profile. Every id, index and number is checked. */
#include "formats/pprof.h"

#include "base/clock.h"
#include "base/error.h"
#include "formats/pprof_comments.h"

#include "profile.pb-c.h"

#include <inttypes.h>
#include <string.h>

/* A small file can stand for far more work than its size suggests. */
enum {
    MAX_UNPACKED_MB = 2048,
    MAX_STRING_SIZE = 1 << 20,
    MAX_COMMENTS = 10000,
    MAX_FRAMES_IN_ALL = 500 * 1000 * 1000,
    ARENA_BLOCK_SIZE = 1 << 20,
};
#define MAX_TOTAL (INT64_MAX / 2)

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
    const Filter *filter;
    GPtrArray *strings;                           /* the profile's copies, by index */
    GHashTable *binaries, *functions, *locations; /* the profile's, by id */
    GArray *lines;                                /* of the location at hand */
    GPtrArray *stack;                             /* of the sample at hand */
    const char *damage;                           /* the first thing found wrong */

    size_t time_column, count_column; /* n_sample_type if there is none */
    int64_t unit_ns, period_ns;
    ThreadState usual_state;
    int64_t frames, wall_left_ns, count_left;
    bool running_left_out;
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
    if (!id || !g_hash_table_insert(table, GSIZE_TO_POINTER(id), (void *)item))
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

static const Location *named_location(Profile *profile, const Binary *binary, uint64_t address,
                                      const char *name)
{
    Line line = {profile_function(profile, &(Function){.name = name,
                                                       .system_name = name,
                                                       .file = "",
                                                       .unnamed = is_made_up(name)}),
                 0};
    return profile_location(profile, binary, address, &line, 1);
}

static const Location *unnamed_location(Profile *profile, const Binary *binary, uint64_t address)
{
    g_autofree char *file =
        g_path_get_basename(binary && *binary->path ? binary->path : "[unknown]");
    g_autofree char *name = g_strdup_printf(
        "%.255s+0x%" PRIx64, file, binary ? address - binary->start + binary->offset : address);
    return named_location(profile, binary, address, name);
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
               : unnamed_location(profile, binary, message->address));
}

static Labels decode_labels(Decoder *decoder, const Pprof__Sample *sample)
{
    const char *none = decoder->strings->pdata[0];
    Labels labels = {decoder->usual_state, 0, 0, none, none, none, none, MODE_UNKNOWN, none, none};
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        const char *key = string_at(decoder, label->key), *text = string_at(decoder, label->str);
        if (!strcmp(key, "state"))
            state_parse(text, &labels.state);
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
        locations[0] = named_location(decoder->profile, NULL, 0, FRAME_LOST);
    if (decoder->frames > MAX_FRAMES_IN_ALL)
        note_damage(decoder, "holds more than the limit of 500 million frames");
    return profile_stack(decoder->profile, locations, decoder->stack->len);
}

static void decode_sample(Decoder *decoder, const Pprof__Sample *sample)
{
    size_t columns = decoder->message->n_sample_type;
    if (sample->n_value != columns)
        return note_damage(decoder, "has a sample with the wrong number of values");
    int64_t time = sample->value[decoder->time_column];
    int64_t count = decoder->count_column < columns ? sample->value[decoder->count_column] : 0;
    if (time < 0 || count < 0)
        return note_damage(decoder, "holds negative times, as a difference of two profiles does");
    if (time > decoder->wall_left_ns / decoder->unit_ns || count > decoder->count_left)
        return note_damage(decoder, "adds up to more than the limit of 146 years");
    int64_t wall_ns = time * decoder->unit_ns;
    decoder->wall_left_ns -= wall_ns;
    decoder->count_left -= count;

    Labels labels = decode_labels(decoder, sample);
    if (!filter_accepts(decoder->filter, &labels)) {
        decoder->running_left_out |= labels.state == STATE_RUNNING;
        return;
    }
    const Stack *stack = decode_stack(decoder, sample);
    if (stack)
        profile_add(decoder->profile, stack, &labels, count, wall_ns);
}

/* 0 unless the values are times. */
static int64_t unit_ns(Decoder *decoder, const Pprof__ValueType *type)
{
    static const struct {
        const char *name, *symbol;
        int64_t ns;
    } units[] = {
        {"nanoseconds", "ns", 1},
        {"microseconds", "us", NS_PER_US},
        {"milliseconds", "ms", NS_PER_MS},
        {"seconds", "s", NS_PER_S},
    };
    const char *unit = type ? string_at(decoder, type->unit) : "";
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (!strcmp(unit, units[i].name) || !strcmp(unit, units[i].symbol))
            return units[i].ns;
    return 0;
}

/* Takes the default column if it is a time, else the last that is, as pprof would. Counts alone
 * will do if each stands for a period of time. */
static bool choose_columns(Decoder *decoder, GError **error)
{
    const Pprof__Profile *message = decoder->message;
    size_t none = decoder->time_column = decoder->count_column = message->n_sample_type;
    for (size_t i = none; i--;) {
        const Pprof__ValueType *type = message->sample_type[i];
        if (!strcmp(string_at(decoder, type->unit), "count"))
            decoder->count_column = i;
        if (unit_ns(decoder, type) &&
            (decoder->time_column == none || type->type == message->default_sample_type))
            decoder->time_column = i;
    }
    if (decoder->time_column == none && decoder->count_column != none && decoder->period_ns) {
        decoder->time_column = decoder->count_column;
        decoder->unit_ns = decoder->period_ns;
        return true;
    }
    if (decoder->time_column == none)
        return fail(error, "it measures %.40s, not time; open it with go tool pprof",
                    string_at(decoder, message->sample_type[none - 1]->type));
    const Pprof__ValueType *time = message->sample_type[decoder->time_column];
    decoder->unit_ns = unit_ns(decoder, time);
    /* Go's block and mutex profiles have no states, but all their time is spent waiting. */
    bool waits = !strcmp(string_at(decoder, time->type), "delay");
    decoder->usual_state = waits ? STATE_SLEEPING : STATE_RUNNING;
    return true;
}

static bool merge_facts(Decoder *decoder, GError **error)
{
    const Pprof__Profile *message = decoder->message;
    RecordingFacts *facts = &decoder->profile->facts;
    if (message->time_nanos > 0)
        facts->start_unix_ns = MIN(facts->start_unix_ns ?: INT64_MAX, message->time_nanos);
    facts->duration_ns += CLAMP(message->duration_nanos, 0, MAX_TOTAL - facts->duration_ns);
    int64_t unit = unit_ns(decoder, message->period_type);
    if (unit && message->period <= MAX_TOTAL / unit)
        decoder->period_ns = MAX(message->period, 0) * unit;
    facts->period_ns = MAX(facts->period_ns, decoder->period_ns);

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
    Profile *profile = decoder->profile;
    int64_t earlier_cpu_wait_ns = profile->facts.cpu_wait_ns;
    for (size_t i = 0; i < message->n_string_table && !decoder->damage; i++)
        decode_string(decoder, message->string_table[i]);
    if (!decoder->damage && (!merge_facts(decoder, error) || !choose_columns(decoder, error)))
        return false;
    for (size_t i = 0; i < message->n_mapping && !decoder->damage; i++)
        decode_mapping(decoder, message->mapping[i]);
    for (size_t i = 0; i < message->n_function && !decoder->damage; i++)
        decode_function(decoder, message->function[i]);
    for (size_t i = 0; i < message->n_location && !decoder->damage; i++)
        decode_location(decoder, message->location[i]);
    for (size_t i = 0; i < message->n_sample && !decoder->damage; i++)
        decode_sample(decoder, message->sample[i]);
    /* The file does not say whose wait it was. */
    if (decoder->running_left_out)
        profile->facts.cpu_wait_ns = earlier_cpu_wait_ns;
    return !decoder->damage || fail(error, "it %s", decoder->damage);
}

bool pprof_decode(Profile *into, const uint8_t *bytes, size_t size, const Filter *filter,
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
                       filter,
                       strings,
                       binaries,
                       functions,
                       locations,
                       lines,
                       stack,
                       .wall_left_ns = MAX_TOTAL,
                       .count_left = MAX_TOTAL};
    for (guint i = 0; i < into->samples->len; i++) {
        const Sample *earlier = into->samples->pdata[i];
        decoder.wall_left_ns -= earlier->wall_ns;
        decoder.count_left -= earlier->count;
    }
    return decode_message(&decoder, error);
}
