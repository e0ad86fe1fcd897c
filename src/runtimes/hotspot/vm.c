#include "runtimes/hotspot/vm.h"

#include <glib.h>
#include <string.h>

enum {
    SMALLEST_PAGE = 4096
};

bool vm_read(const Vm *vm, uint64_t address, void *buffer, size_t size)
{
    return address >= SMALLEST_PAGE && address <= INT64_MAX - size &&
           vm->read(vm->source, address, buffer, size);
}

uint64_t vm_number(const Vm *vm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return size && vm_read(vm, address, &value, MIN(size, sizeof value)) ? value : 0;
}

uint64_t vm_word(const Vm *vm, uint64_t address)
{
    return vm_number(vm, address, sizeof(uint64_t));
}

uint64_t vm_get(const Vm *vm, uint64_t structure, Field field)
{
    return structure ? vm_number(vm, structure + field.offset, field.size) : 0;
}

uint64_t vm_get_copied(const uint8_t *copy, size_t size, Field field)
{
    uint64_t value = 0;
    if (field.offset + field.size <= size)
        memcpy(&value, copy + field.offset, field.size);
    return value;
}

VmName vm_c_string(const Vm *vm, uint64_t address)
{
    VmName name = {""};
    /* The next page may not be mapped. */
    size_t most = VM_NAME_SIZE - 1, first = MIN(most, SMALLEST_PAGE - address % SMALLEST_PAGE);
    if (!vm_read(vm, address, name.text, first) ||
        (first < most && strlen(name.text) == first &&
         !vm_read(vm, address + first, name.text + first, most - first)))
        name.text[0] = '\0';
    return name;
}

static VmName vm_symbol(const Vm *vm, uint64_t symbol)
{
    VmName name;
    size_t length = vm_get(vm, symbol, vm->layout->symbol.length);
    length = MIN(length, VM_NAME_SIZE - 1);
    bool is_read =
        length && vm_read(vm, symbol + vm->layout->symbol.body.offset, name.text, length);
    name.text[is_read ? length : 0] = '\0';
    return name;
}

VmName vm_pool_symbol(const Vm *vm, uint64_t pool, uint32_t index)
{
    uint64_t slot = pool + vm->layout->sizes.constant_pool + index * sizeof(uint64_t);
    /* JDK 8 marks some entries in their lowest bit. */
    return vm_symbol(vm, pool && index ? vm_word(vm, slot) & ~UINT64_C(1) : 0);
}

bool vm_is_class(const Vm *vm, uint64_t address)
{
    uint64_t pool = address % 8 ? 0 : vm_get(vm, address, vm->layout->klass.pool);
    return pool && vm_get(vm, pool, vm->layout->pool.holder) == address;
}

VmName vm_class_name(const Vm *vm, uint64_t klass)
{
    VmName name = vm_symbol(vm, vm_get(vm, klass, vm->layout->klass.name));
    /* A generated class has an address and a serial number, which differ from run to run. */
    char *suffix = strstr(name.text, "+0x") ?: strstr(name.text, "/0x");
    if (suffix)
        *suffix = '\0';
    suffix = strstr(name.text, "$$Lambda$");
    if (suffix)
        suffix[strlen("$$Lambda")] = '\0';
    g_strdelimit(name.text, "/", '.');
    return name;
}

uint8_t vm_stream_byte(VmStream *stream)
{
    return (uint8_t)vm_number(stream->vm, stream->address++, 1);
}

uint32_t vm_stream_unsigned(VmStream *stream)
{
    enum {
        FIRST_CONTINUED = 192,
        BITS_EACH = 6,
        MOST_BYTES = 5,
    };
    /* From JDK 20 on, no byte of a number is zero. */
    uint32_t excluded = stream->vm->layout->jdk >= 20, sum = 0;
    for (int i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = vm_stream_byte(stream);
        sum += (byte - excluded) << BITS_EACH * i;
        if (byte < FIRST_CONTINUED)
            break;
    }
    return sum;
}

int32_t vm_stream_signed(VmStream *stream)
{
    uint32_t value = vm_stream_unsigned(stream);
    return (int32_t)(value >> 1 ^ -(value & 1));
}
