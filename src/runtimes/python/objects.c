#include "runtimes/python/objects.h"

/* For python_field. */
enum {
    OBJECT_TYPE = -1,
    STRING_LENGTH = 0,
    STRING_STATE = 2,
    INT_DIGITS = 1,
    DICT_KEYS = 2,
    DICT_VALUES = 3,
    TYPE_NAME = 1,
    TYPE_BASIC_SIZE = 2,
    TYPE_FLAGS = 19,
    TYPE_DICT_OFFSET = 34,
};

enum {
    WORD = sizeof(uint64_t),
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICT = 1 << 4,
    IS_STRING_TYPE = 1 << 28,
    MOST_ENTRIES = 1 << 16,
    LONGEST_KEY = 32,
};

static uint64_t field(Heap *heap, uint64_t object, int index)
{
    return heap_word(heap, python_field(heap->layout, object, index));
}

uint64_t object_type(Heap *heap, uint64_t object)
{
    return field(heap, object, OBJECT_TYPE);
}

bool object_is_a(Heap *heap, uint64_t object, const char *type_name)
{
    char own[LONGEST_KEY];
    size_t size = strlen(type_name) + 1;
    return heap_read(heap, field(heap, object_type(heap, object), TYPE_NAME), own, size) &&
           !memcmp(own, type_name, size);
}

int32_t object_small_int(Heap *heap, uint64_t object)
{
    return object_is_a(heap, object, "int")
               ? heap_int(heap, python_field(heap->layout, object, INT_DIGITS))
               : 0;
}

typedef struct {
    uint64_t characters, length;
    unsigned width; /* of a character; 0 if it is no string */
    bool is_ascii;
} Text;

static Text find_text(Heap *heap, uint64_t string)
{
    const PythonLayout *layout = heap->layout;
    if (!(field(heap, object_type(heap, string), TYPE_FLAGS) & IS_STRING_TYPE))
        return (Text){0};
    unsigned state = (unsigned)field(heap, string, STRING_STATE) >>
                     (layout->free_threaded && layout->minor >= 14 ? 8 : 2);
    Text text = {string + layout->at.string_ascii_size, field(heap, string, STRING_LENGTH),
                 state & 7, state & 0x10};
    bool is_compact = state & 8;
    if (!is_compact || !text.is_ascii)
        text.characters += layout->minor >= 12 ? 2 * WORD : 3 * WORD;
    if (!is_compact)
        text.characters = heap_word(heap, text.characters);
    return text.width == 1 || text.width == 2 || text.width == 4 ? text : (Text){0};
}

/* A file name's undecodable bytes are kept as lone surrogates. */
static int encode(gunichar character, char *out)
{
    if (character < 0xdc80 || character > 0xdcff)
        return g_unichar_to_utf8(character, out);
    *out = (char)character;
    return 1;
}

size_t string_read(Heap *heap, uint64_t string, char *out, size_t size)
{
    enum {
        LONGEST_ENCODING = 6
    };
    Text text = find_text(heap, string);
    size_t used = text.is_ascii ? MIN(text.length, size - 1) : 0;
    if (!text.width || (used && !heap_read(heap, text.characters, out, used)))
        return 0;
    for (size_t i = 0; !text.is_ascii && i < text.length && used + LONGEST_ENCODING < size; i++) {
        gunichar character = 0;
        if (!heap_read(heap, text.characters + i * text.width, &character, text.width))
            return 0;
        used += encode(character, out + used);
    }
    out[used] = '\0';
    return used + 1;
}

/* The entries of a PyDictKeysObject, which follow its table of indexes. Each ends with a key and a
 * value, and may start with the key's hash. */
typedef struct {
    uint64_t first, count, size;
} Entries;

static Entries find_entries(Heap *heap, uint64_t keys)
{
    Entries entries = {.size = 3 * WORD};
    if (heap->layout->minor >= 11) { /* dk_log2_index_bytes, dk_nentries and dk_kind */
        entries.first = keys + 32 + (UINT64_C(1) << heap_byte(heap, keys + 9) % 32);
        entries.count = heap_word(heap, keys + 24);
        if (heap_byte(heap, keys + 10))
            entries.size = 2 * WORD;
    } else { /* dk_size and dk_nentries */
        uint64_t slots = heap_word(heap, keys + 8);
        entries.first = keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4);
        entries.count = heap_word(heap, keys + 32);
    }
    entries.count = MIN(entries.count, MOST_ENTRIES);
    return entries;
}

static uint64_t key_at(Heap *heap, const Entries *entries, uint64_t index)
{
    return heap_word(heap, entries->first + (index + 1) * entries->size - 2 * WORD);
}

static uint64_t value_slot(const Entries *entries, uint64_t index)
{
    return entries->first + (index + 1) * entries->size - WORD;
}

static bool string_equals(Heap *heap, uint64_t string, const char *wanted)
{
    char own[LONGEST_KEY];
    return field(heap, string, STRING_LENGTH) == strlen(wanted) &&
           string_read(heap, string, own, sizeof own) && !strcmp(own, wanted);
}

/* Instances of a class share their keys, and then each has an array of `values`. */
static uint64_t find_slot(Heap *heap, uint64_t keys, uint64_t values, const char *name)
{
    if (values && heap->layout->minor >= 13)
        values += WORD;
    Entries entries = find_entries(heap, keys);
    for (uint64_t i = 0; i < entries.count; i++) {
        if (string_equals(heap, key_at(heap, &entries, i), name))
            return values ? values + i * WORD : value_slot(&entries, i);
    }
    return 0;
}

static uint64_t dict_find_slot(Heap *heap, uint64_t dict, const char *name)
{
    return find_slot(heap, field(heap, dict, DICT_KEYS), field(heap, dict, DICT_VALUES), name);
}

uint64_t dict_find_name(Heap *heap, uint64_t dict, const char *name)
{
    return heap_word(heap, dict_find_slot(heap, dict, name));
}

/* Such an int is its own hash. */
uint64_t dict_find_number(Heap *heap, uint64_t dict, uint64_t number)
{
    Entries entries = find_entries(heap, field(heap, dict, DICT_KEYS));
    for (uint64_t i = entries.count; i-- > 0;)
        if (heap_word(heap, entries.first + i * entries.size) == number)
            return heap_word(heap, value_slot(&entries, i));
    return 0;
}

uint64_t dict_key_mark(Heap *heap, uint64_t dict)
{
    uint64_t keys = field(heap, dict, DICT_KEYS);
    return keys + find_entries(heap, keys).count;
}

/* From 3.11 an instance has a dictionary only once somebody has asked for it. */
uint64_t object_find_slot(Heap *heap, uint64_t object, const char *name)
{
    const PythonLayout *layout = heap->layout;
    uint64_t type = object_type(heap, object), flags = field(heap, type, TYPE_FLAGS);
    if (layout->minor < 11 || !(flags & HAS_MANAGED_DICT)) {
        uint64_t offset = field(heap, type, TYPE_DICT_OFFSET);
        return offset ? dict_find_slot(heap, heap_word(heap, object + offset), name) : 0;
    }
    uint64_t dict = heap_word(heap, object - (layout->free_threaded ? WORD : 3 * WORD)), values = 0;
    if (layout->minor == 11)
        values = heap_word(heap, object - 4 * WORD);
    else if (layout->minor == 12 && dict & 1)
        values = dict + 1;
    else if (layout->minor >= 13 && !dict && flags & HAS_INLINE_VALUES)
        values = object + field(heap, type, TYPE_BASIC_SIZE);
    if (!values)
        return dict_find_slot(heap, dict, name);
    return find_slot(heap, heap_word(heap, type + layout->at.type_cached_keys), values, name);
}
