#include "formats/gperftools.h"

#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    HEADER_WORDS = 5,
    KIND_NATIVE = 0,
    KIND_JAVA = 1, /* its addresses are numbers, which the text names */
    LONGEST_LINE = 4096,
};

/* Little-endian, of either size. */
typedef struct {
    const uint8_t *at, *end;
    size_t size;
} Words;

typedef struct {
    Profile *profile;
    GPtrArray *binaries;   /* by address */
    GHashTable *locations; /* by address */
    Labels labels;
} Code;

static size_t words_left(const Words *words)
{
    return (size_t)(words->end - words->at) / words->size;
}

static uint64_t next_word(Words *words)
{
    uint64_t word = 0;
    memcpy(&word, words->at, words->size);
    words->at += words->size;
    return GUINT64_FROM_LE(word);
}

static bool read_header(Words *words, uint64_t *kind, uint64_t *period_us)
{
    const uint8_t *start = words->at;
    for (words->size = 8; words->size >= 4; words->size /= 2, words->at = start) {
        if (words_left(words) < HEADER_WORDS || next_word(words) || next_word(words) != 3)
            continue;
        *kind = next_word(words);
        *period_us = next_word(words);
        if (*kind <= KIND_JAVA && *period_us && *period_us <= INT32_MAX && !next_word(words))
            return true;
    }
    return false;
}

bool gperftools_has_header(const uint8_t *bytes, size_t size)
{
    uint64_t kind, period_us;
    return read_header(&(Words){bytes, bytes + size, 0}, &kind, &period_us);
}

/* Takes the next stack's count and addresses; the trailer is a stack too. */
static bool next_stack(Words *words, uint64_t *count, Words *addresses)
{
    if (words_left(words) < 2)
        return false;
    *count = next_word(words);
    uint64_t depth = next_word(words);
    if (depth > words_left(words))
        return false;
    *addresses = (Words){words->at, words->at + depth * words->size, words->size};
    words->at = addresses->end;
    return true;
}

static bool skip_to_text(Words *words)
{
    uint64_t count;
    for (Words addresses; next_stack(words, &count, &addresses);)
        if (!count && words_left(&addresses) == 1 && !next_word(&addresses))
            return true;
    return false;
}

/* Such as "00400000-00fcb000 r-xp 00000000 08:01 1234 /bin/app". */
static void read_mapping(Code *code, const char *line)
{
    Binary binary = {.build_id = ""};
    char mode[5];
    int path = 0;
    // NOLINTNEXTLINE(cert-err34-c): a number out of range only names the wrong place
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &binary.start,
               &binary.end, mode, &binary.offset, &path) != 4 ||
        !path || !strchr(mode, 'x'))
        return;
    binary.path = line + path;
    g_ptr_array_add(code->binaries, (Binary *)profile_binary(code->profile, &binary));
}

/* Such as " 0x003f com.example.Cart.total (Cart.java:3)". */
static void read_java_name(Code *code, char *line)
{
    char *name, *file;
    uint64_t id = g_ascii_strtoull(line, &name, 16);
    if (name == line || *name != ' ')
        return;
    if ((file = strstr(name, " (")))
        *file++ = '\0';
    g_auto(GStrv) source = g_strsplit_set(file ? file + 1 : ")", ":)", 2);
    g_strstrip(name);
    Function function = {.name = name, .system_name = name, .file = source[0] ?: ""};
    int64_t number = source[0] && source[1] ? g_ascii_strtoll(source[1], NULL, 10) : 0;
    Line frame = {profile_function(code->profile, &function), (int)CLAMP(number, 0, INT_MAX)};
    g_hash_table_insert(code->locations, GSIZE_TO_POINTER(id),
                        (Location *)profile_location(code->profile, NULL, 0, &frame, 1));
}

static int by_start(const void *left, const void *right)
{
    uint64_t a = (*(Binary *const *)left)->start, b = (*(Binary *const *)right)->start;
    return (a > b) - (a < b);
}

static void read_text(Code *code, const char *text, const char *end, uint64_t kind)
{
    for (const char *next; text < end; text = next + 1) {
        next = memchr(text, '\n', end - text) ?: end;
        g_autofree char *line = g_strndup(text, MIN(next - text, LONGEST_LINE));
        if (kind == KIND_JAVA)
            read_java_name(code, line);
        else if (!strcmp(line, GPERFTOOLS_WALL_CLOCK))
            code->labels.stateless = true;
        else
            read_mapping(code, line);
    }
    g_ptr_array_sort(code->binaries, by_start);
}

static int compare_address(const void *wanted, const void *item)
{
    uint64_t address = *(const uint64_t *)wanted;
    const Binary *binary = *(Binary *const *)item;
    return address < binary->start ? -1 : address >= binary->end;
}

static const Location *location_at(Code *code, uint64_t address)
{
    const Location *location = g_hash_table_lookup(code->locations, GSIZE_TO_POINTER(address));
    if (location)
        return location;
    const GPtrArray *binaries = code->binaries;
    Binary **binary = binaries->len ? bsearch(&address, binaries->pdata, binaries->len,
                                              sizeof *binary, compare_address)
                                    : NULL;
    location = profile_unnamed_location(code->profile, binary ? *binary : NULL, address);
    g_hash_table_insert(code->locations, GSIZE_TO_POINTER(address), (Location *)location);
    return location;
}

static const Stack *stack_of(Code *code, Words addresses, uint64_t kind)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    for (uint64_t leaf = 0, level = 0; words_left(&addresses); level++) {
        uint64_t address = next_word(&addresses);
        /* gperftools may give the leaf twice: from the signal, and from its walk. */
        if (address == GPERFTOOLS_NO_ADDRESS ||
            (kind == KIND_NATIVE && level == 1 && address == leaf))
            continue;
        leaf = address;
        g_ptr_array_add(stack,
                        (Location *)location_at(code, address - (level && kind == KIND_NATIVE)));
    }
    if (!stack->len)
        g_ptr_array_add(stack, (Location *)profile_marker(code->profile, FRAME_LOST));
    return profile_stack(code->profile, (const Location **)stack->pdata, stack->len);
}

bool gperftools_decode(Profile *into, const uint8_t *bytes, size_t size, GError **error)
{
    uint64_t kind, period_us, count;
    Words words = {bytes, bytes + size, 0};
    if (!read_header(&words, &kind, &period_us))
        return fail(error, "it is not a gperftools profile");
    Words text = words;
    if (!skip_to_text(&text))
        return fail(error, "it is a gperftools profile that is truncated");

    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
    Code code = {
        into, binaries, locations, {.process = "", .thread = "", .syscall = "", .wait = ""}};
    read_text(&code, (const char *)text.at, (const char *)text.end, kind);

    int64_t period_ns = (int64_t)period_us * NS_PER_US, left_ns = profile_room_ns(into);
    into->facts.period_ns = MAX(into->facts.period_ns, period_ns);
    words.end = text.at;
    for (Words addresses; next_stack(&words, &count, &addresses);) {
        if (count > (uint64_t)(left_ns / period_ns))
            return fail(error, "it adds up to more than the limit of 146 years");
        int64_t wall_ns = (int64_t)count * period_ns;
        left_ns -= wall_ns;
        if (count)
            profile_add(into, stack_of(&code, addresses, kind), &code.labels, (int64_t)count,
                        wall_ns);
    }
    return true;
}
