#include "arch/stubs.h"

#include <string.h>

/* For an instruction that is `opcode` and then a 32-bit displacement from its end. */
static bool displacement_after(const char *opcode, const uint8_t *code, size_t size,
                               uint64_t *distance)
{
    size_t length = strlen(opcode);
    int32_t displacement;
    if (size < length + sizeof displacement || memcmp(code, opcode, length) != 0)
        return false;
    memcpy(&displacement, code + length, sizeof displacement);
    *distance = length + sizeof displacement + displacement;
    return true;
}

static bool slot_of_jump_at(const uint8_t *plt, size_t size, size_t at, uint64_t *slot)
{
    if (at >= size || !displacement_after("\xff\x25", plt + at, size - at, slot))
        return false;
    *slot += at;
    return true;
}

bool arch_plt_slot(const uint8_t *plt, size_t size, size_t offset, uint64_t *slot)
{
    /* Stubs that are never bound lazily take 8 bytes. */
    if (slot_of_jump_at(plt, size, offset & -8, slot))
        return true;
    /* Before the jump may come endbr64, a bnd prefix, a push, or mold's move of an index. */
    static const uint8_t places[] = {0, 1, 4, 5, 6, 10};
    for (size_t i = 0; i < sizeof places; i++)
        if (slot_of_jump_at(plt, size, (offset & -PLT_STUB_SIZE) + places[i], slot))
            return true;
    return false;
}

bool arch_jump_distance(const uint8_t *code, size_t size, uint64_t *distance)
{
    return displacement_after("\xe9", code, size, distance);
}
