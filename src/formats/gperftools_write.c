#include "formats/gperftools.h"

#include "base/clock.h"

#include <inttypes.h>

static void write_words(const uintptr_t *words, size_t count, FILE *out)
{
    fwrite_unlocked(words, sizeof *words, count, out);
}

/* Returns how many there are: markers and kernel frames have none. */
static size_t list_addresses(const Stack *stack, uintptr_t *addresses, bool *binaries_used)
{
    size_t depth = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Location *location = stack->locations[i];
        if (!location->address)
            continue;
        if (location->binary)
            binaries_used[location->binary->index] = true;
        /* Readers want a caller's return address, and take one off it again. */
        addresses[depth] = location->address + (depth > 0);
        depth++;
    }
    if (!depth)
        addresses[depth++] = GPERFTOOLS_NO_ADDRESS;
    return depth;
}

static void write_mappings(const Profile *profile, const bool *used, FILE *out)
{
    for (guint i = 0; i < profile->binaries->len; i++) {
        const Binary *binary = profile->binaries->pdata[i];
        if (used[i])
            fprintf(out, "%08" PRIx64 "-%08" PRIx64 " r-xp %08" PRIx64 " 00:00 0 %s\n",
                    binary->start, binary->end, binary->offset, binary->path);
    }
}

void gperftools_write(const Profile *profile, const GPtrArray *samples, FILE *out)
{
    int64_t period_us = CLAMP(profile->facts.period_ns / NS_PER_US, 1, INT32_MAX);
    int64_t period_ns = period_us * NS_PER_US;
    write_words((uintptr_t[]){0, 3, 0, period_us, 0}, 5, out);

    g_autofree bool *used = g_new0(bool, profile->binaries->len + 1);
    g_autoptr(GArray) record = g_array_new(FALSE, FALSE, sizeof(uintptr_t));
    uintptr_t last_leaf = 0;
    /* Counts are whole periods. What rounding leaves is carried on, to keep the total. */
    int64_t carried_ns = period_ns / 2;
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        uintptr_t *words = (uintptr_t *)g_array_set_size(record, 2 + sample->stack->depth)->data;
        carried_ns += sample->wall_ns;
        words[0] = carried_ns / period_ns;
        carried_ns %= period_ns;
        if (!words[0])
            continue;
        words[1] = list_addresses(sample->stack, words + 2, used);
        write_words(words, 2 + words[1], out);
        last_leaf = words[2];
    }
    /* Readers take a caller that all stacks share for their own signal handler, and drop it.
     * One stack with no caller and no time prevents that. */
    if (last_leaf)
        write_words((uintptr_t[]){0, 1, last_leaf}, 3, out);
    write_words((uintptr_t[]){0, 1, 0}, 3, out);
    write_mappings(profile, used, out);
    fputs(GPERFTOOLS_WALL_CLOCK "\n", out);
}
