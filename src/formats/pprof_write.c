/* Protocol buffers that follow one another read as one, so each item is packed as a profile of its
 * own, and no second copy of the whole is built. */
#include "formats/pprof.h"

#include "formats/gzip.h"
#include "formats/pprof_comments.h"

#include "profile.pb-c.h"

#include <string.h>

typedef struct {
    GByteArray *bytes;
    GHashTable *strings; /* from text to its index */
    GArray *ids;         /* of the stack at hand */
} Encoder;

static void emit(Encoder *encoder, const Pprof__Profile *part)
{
    guint start = encoder->bytes->len;
    g_byte_array_set_size(encoder->bytes, start + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, encoder->bytes->data + start);
}

#define EMIT_ONE(encoder, field, item)                                                             \
    emit(encoder, &(Pprof__Profile){PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),          \
                                    .n_##field = 1, .field = (typeof(item)[]){item}})

/* The text must outlive the encoder. */
static int64_t string_index(Encoder *encoder, const char *text)
{
    void *known;
    if (g_hash_table_lookup_extended(encoder->strings, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    guint index = g_hash_table_size(encoder->strings);
    g_hash_table_insert(encoder->strings, (char *)text, GUINT_TO_POINTER(index));
    ProtobufCBinaryData data = {strlen(text), (uint8_t *)text};
    EMIT_ONE(encoder, string_table, data);
    return index;
}

static void emit_header(Encoder *encoder, const Profile *profile)
{
    Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, wall = PPROF__VALUE_TYPE__INIT;
    count.type = string_index(encoder, "samples");
    count.unit = string_index(encoder, "count");
    wall.type = string_index(encoder, "wall");
    wall.unit = string_index(encoder, "nanoseconds");

    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.n_sample_type = 2;
    header.sample_type = (Pprof__ValueType *[]){&count, &wall};
    header.default_sample_type = wall.type;
    header.period_type = &wall;
    header.period = profile->facts.period_ns;
    header.time_nanos = profile->facts.start_unix_ns;
    header.duration_nanos = profile->facts.duration_ns;
    emit(encoder, &header);
}

static void emit_binary(Encoder *encoder, const Binary *binary, bool lacks_names)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = binary->index + 1;
    mapping.memory_start = binary->start;
    mapping.memory_limit = binary->end;
    mapping.file_offset = binary->offset;
    mapping.filename = string_index(encoder, binary->path);
    mapping.build_id = string_index(encoder, binary->build_id);
    /* Without these, pprof goes looking for the file. */
    mapping.has_functions = mapping.has_filenames = !lacks_names;
    mapping.has_line_numbers = mapping.has_inline_frames = !lacks_names;
    EMIT_ONE(encoder, mapping, &mapping);
}

static void emit_binaries(Encoder *encoder, const Profile *profile)
{
    g_autofree bool *lacks_names = g_new0(bool, profile->binaries->len + 1);
    for (guint i = 0; i < profile->locations->len; i++) {
        const Location *location = profile->locations->pdata[i];
        if (location->binary && location->lines[0].function->unnamed)
            lacks_names[location->binary->index] = true;
    }
    for (guint i = 0; i < profile->binaries->len; i++)
        emit_binary(encoder, profile->binaries->pdata[i], lacks_names[i]);
}

static void emit_function(Encoder *encoder, const Function *function)
{
    Pprof__Function message = PPROF__FUNCTION__INIT;
    message.id = function->index + 1;
    message.name = string_index(encoder, function->name);
    message.system_name = string_index(encoder, function->system_name);
    message.filename = string_index(encoder, function->file);
    message.start_line = function->start_line;
    EMIT_ONE(encoder, function, &message);
}

static void emit_location(Encoder *encoder, const Location *location)
{
    g_autofree Pprof__Line *lines = g_new(Pprof__Line, location->line_count);
    g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, location->line_count);
    for (uint32_t i = 0; i < location->line_count; i++) {
        pprof__line__init(pointers[i] = &lines[i]);
        lines[i].function_id = location->lines[i].function->index + 1;
        lines[i].line = location->lines[i].line;
    }
    Pprof__Location message = PPROF__LOCATION__INIT;
    message.id = location->index + 1;
    message.mapping_id = location->binary ? location->binary->index + 1 : 0;
    message.address = location->address;
    message.n_line = location->line_count;
    message.line = pointers;
    EMIT_ONE(encoder, location, &message);
}

/* A stall is a sample with no time, so that no total counts it twice. */
static void emit_sample(Encoder *encoder, const Sample *sample, const Stall *stall)
{
    const Labels *of = &sample->labels;
    /* Ids are numbers, because pprof's -tagfocus=tid=N matches no text. */
    const struct {
        const char *key, *text;
        int64_t number;
    } values[] = {
        {"state", of->stateless ? "" : state_name(of->state), 0},
        {"mode", mode_name(of->mode), 0},
        {"thread", of->thread, 0},
        {"tid", "", of->tid},
        {"process", of->process, 0},
        {"pid", "", of->pid},
        {"syscall", of->syscall, 0},
        {"wait", of->wait, 0},
        {"holder", of->holder, 0},
        {"holder_stack", of->holder_stack, 0},
        {"stall_start", "", stall ? stall->start_unix_ns : 0},
        {"stall_length", "", stall ? sample->wall_ns : 0},
        {"stall_unfinished", "", stall && stall->unfinished},
    };
    Pprof__Label labels[G_N_ELEMENTS(values)], *pointers[G_N_ELEMENTS(values)];
    Pprof__Sample message = PPROF__SAMPLE__INIT;
    message.label = pointers;
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        if (!*values[i].text && !values[i].number)
            continue;
        pprof__label__init(pointers[message.n_label++] = &labels[i]);
        labels[i].key = string_index(encoder, values[i].key);
        labels[i].str = string_index(encoder, values[i].text);
        labels[i].num = values[i].number;
    }

    message.n_location_id = sample->stack->depth;
    message.location_id = (uint64_t *)g_array_set_size(encoder->ids, sample->stack->depth)->data;
    for (uint32_t i = 0; i < sample->stack->depth; i++)
        message.location_id[i] = sample->stack->locations[i]->index + 1;
    message.n_value = 2;
    message.value = (int64_t[]){stall ? 0 : sample->count, stall ? 0 : sample->wall_ns};
    EMIT_ONE(encoder, sample, &message);
}

GBytes *pprof_encode(const Profile *profile)
{
    g_autoptr(GPtrArray) comments = pprof_comments(profile);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Encoder encoder = {bytes, strings, ids};

    string_index(&encoder, "");
    emit_header(&encoder, profile);
    for (guint i = 0; i < comments->len; i++) {
        int64_t index = string_index(&encoder, comments->pdata[i]);
        EMIT_ONE(&encoder, comment, index);
    }
    emit_binaries(&encoder, profile);
    for (guint i = 0; i < profile->functions->len; i++)
        emit_function(&encoder, profile->functions->pdata[i]);
    for (guint i = 0; i < profile->locations->len; i++)
        emit_location(&encoder, profile->locations->pdata[i]);
    for (guint i = 0; i < profile->samples->len; i++)
        emit_sample(&encoder, profile->samples->pdata[i], NULL);
    for (guint i = 0; i < profile->stalls->len; i++) {
        const Stall *stall = &g_array_index(profile->stalls, Stall, i);
        emit_sample(&encoder, &stall->sample, stall);
    }
    return gzip_compress(bytes->data, bytes->len);
}
