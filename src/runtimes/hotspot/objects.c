#include "runtimes/hotspot/objects.h"

#include <glib.h>
#include <string.h>

enum {
    MOST_FIELDS = 256,
    /* The first JDKs whose roots are handles, and whose arrays are not aligned to a word. */
    HANDLES_JDK = 16,
    TIGHT_ARRAYS_JDK = 23,
};

static bool is_named(const Vm *vm, uint64_t klass, uint32_t index, const char *name)
{
    VmName found = vm_pool_symbol(vm, vm_get(vm, klass, vm->layout->klass.pool), index);
    return g_str_equal(found.text, name);
}

/* Up to JDK 20, each field has six 16-bit numbers. */
static uint32_t offset_from_array(const Vm *vm, uint64_t klass, const char *name)
{
    enum {
        NAME = 1,
        LOW_OFFSET = 4,
        HIGH_OFFSET = 5,
        TAG_BITS = 2,
    };
    uint64_t array = vm_get(vm, klass, vm->layout->klass.fields);
    uint16_t slots[6];
    size_t count = vm_number(vm, array, sizeof(int32_t)) / G_N_ELEMENTS(slots);
    for (size_t i = 0; i < MIN(count, MOST_FIELDS); i++)
        if (vm_read(vm, array + sizeof(int32_t) + i * sizeof slots, slots, sizeof slots) &&
            is_named(vm, klass, slots[NAME], name))
            return ((uint32_t)slots[HIGH_OFFSET] << 16 | slots[LOW_OFFSET]) >> TAG_BITS;
    return 0;
}

static uint32_t offset_from_stream(const Vm *vm, uint64_t klass, const char *name)
{
    /* Each of these flags adds a number: an initial value, a generic type, a contention group. */
    const uint32_t optional_parts = 1 << 0 | 1 << 2 | 1 << 4;
    VmStream stream = {vm, vm_get(vm, klass, vm->layout->klass.field_stream) + sizeof(int32_t)};
    uint32_t count = vm_stream_unsigned(&stream);
    vm_stream_unsigned(&stream); /* how many fields the VM has added after those */
    for (uint32_t i = 0; i < MIN(count, MOST_FIELDS); i++) {
        uint32_t name_index = vm_stream_unsigned(&stream);
        vm_stream_unsigned(&stream); /* its type */
        uint32_t offset = vm_stream_unsigned(&stream);
        vm_stream_unsigned(&stream); /* its access flags */
        for (uint32_t left = vm_stream_unsigned(&stream) & optional_parts; left; left &= left - 1)
            vm_stream_unsigned(&stream);
        if (is_named(vm, klass, name_index, name))
            return offset;
    }
    return 0;
}

static uint8_t reference_size(const Layout *layout)
{
    return layout->objects.is_compressed ? sizeof(uint32_t) : sizeof(uint64_t);
}

Field class_field(const Vm *vm, uint64_t klass, const char *name, uint8_t size)
{
    uint32_t offset = vm->layout->klass.field_stream.size ? offset_from_stream(vm, klass, name)
                                                          : offset_from_array(vm, klass, name);
    return offset && offset <= UINT16_MAX
               ? (Field){(uint16_t)offset, size ?: reference_size(vm->layout)}
               : (Field){0};
}

static uint16_t header_size(const Layout *layout)
{
    return layout->objects.has_compact_header ? 8 : layout->objects.has_compressed_class ? 12 : 16;
}

void objects_find_fields(const Vm *vm, Layout *layout)
{
    uint64_t thread = layout->java.thread_class, string = layout->java.string_class;
    layout->java.name = class_field(vm, thread, "name", 0);
    layout->java.blocker = class_field(vm, thread, "parkBlocker", 0);
    layout->java.vm_thread = class_field(vm, thread, "eetop", sizeof(uint64_t));
    layout->java.characters = class_field(vm, string, "value", 0);
    layout->java.coder = class_field(vm, string, "coder", 1);
}

Field object_sole_field(const Layout *layout)
{
    uint8_t size = reference_size(layout);
    return (Field){(header_size(layout) + size - 1) / size * size, size};
}

static uint64_t without_colour(const Vm *vm, uint64_t reference, Freshness freshness)
{
    enum {
        REMAPPED_SHIFT = 12,
        REMAPPED_MASK = 0xf,
    };
    if (freshness == REFERENCE_CURRENT &&
        reference & vm_word(vm, vm->layout->objects.stale_colours))
        return 0;
    /* The older ZGC maps the heap once for each colour. In the newer one, the address starts just
     * above whichever of four bits is set. */
    if (!vm->layout->objects.colours_are_low)
        return reference;
    unsigned remapped = reference >> REMAPPED_SHIFT & REMAPPED_MASK;
    return remapped ? reference >> (REMAPPED_SHIFT + 1 + __builtin_ctz(remapped)) : 0;
}

uint64_t object_of_handle(const Vm *vm, uint64_t handle, Freshness freshness)
{
    return without_colour(vm, vm_word(vm, handle), freshness);
}

uint64_t object_of_root(const Vm *vm, uint64_t structure, Field field, Freshness freshness)
{
    uint64_t root = vm_get(vm, structure, field);
    return vm->layout->jdk >= HANDLES_JDK ? object_of_handle(vm, root, freshness)
                                          : without_colour(vm, root, freshness);
}

uint64_t object_of_field(const Vm *vm, uint64_t object, Field field, Freshness freshness)
{
    uint64_t reference = vm_get(vm, object, field);
    if (reference && vm->layout->objects.is_compressed)
        return vm->layout->objects.base + (reference << vm->layout->objects.shift);
    return without_colour(vm, reference, freshness);
}

uint64_t object_class(const Vm *vm, uint64_t object)
{
    const Layout *layout = vm->layout;
    if (!layout->objects.has_compressed_class)
        return vm_get(vm, object, (Field){8, 8});
    uint64_t narrow = layout->objects.has_compact_header
                          ? vm_word(vm, object) >> layout->objects.header_class_shift
                          : vm_get(vm, object, (Field){8, 4});
    return narrow ? layout->objects.class_base + (narrow << layout->objects.class_shift) : 0;
}

uint64_t class_ancestor(const Vm *vm, uint64_t klass)
{
    Field supers = vm->layout->klass.supers; /* Object comes first */
    return vm_get(vm, klass, (Field){supers.offset + sizeof(uint64_t), sizeof(uint64_t)});
}

static gunichar character_at(const uint16_t *units, size_t count, size_t *index)
{
    gunichar unit = units[(*index)++];
    if (unit >> 10 == 0x36 && *index < count && units[*index] >> 10 == 0x37)
        return 0x10000 + ((unit & 0x3ff) << 10 | (units[(*index)++] & 0x3ff));
    return unit && unit >> 11 != 0x1b ? unit : 0xfffd;
}

VmName object_string(const Vm *vm, uint64_t string, Freshness freshness)
{
    const Layout *layout = vm->layout;
    VmName name = {""};
    uint64_t array = object_of_field(vm, string, layout->java.characters, freshness);
    VmName array_class = vm_class_name(vm, object_class(vm, array));
    bool has_bytes = layout->java.coder.size;
    if (object_class(vm, string) != layout->java.string_class ||
        !g_str_equal(array_class.text, has_bytes ? "[B" : "[C"))
        return name;

    bool is_wide = !has_bytes || vm_get(vm, string, layout->java.coder);
    size_t count = vm_number(vm, array + header_size(layout), sizeof(int32_t));
    uint64_t start = header_size(layout) + sizeof(int32_t);
    if (layout->jdk < TIGHT_ARRAYS_JDK)
        start = (start + 7) / 8 * 8;
    uint16_t units[VM_NAME_SIZE / 4];
    count = MIN(has_bytes && is_wide ? count / 2 : count, G_N_ELEMENTS(units));
    if (!vm_read(vm, array + start, units, count << is_wide))
        return name;
    for (size_t i = count; !is_wide && i--;)
        units[i] = ((uint8_t *)units)[i];
    for (size_t i = 0, length = 0; i < count;)
        length += g_unichar_to_utf8(character_at(units, count, &i), name.text + length);
    return name;
}
