/* Reads a perf map while it grows, and once more after it has been rewritten. */
#include "fuzz.h"

#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    PerfMap *map = perf_map_new();
    NameCache *names = name_cache_new();
    const size_t versions[][2] = {{0, size / 2}, {0, size}, {1, size - 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        perf_map_update(map, g_bytes_new(data + versions[i][0], versions[i][1]));
        SourceFrame frame;
        for (uint64_t address = 1; address; address <<= 4)
            if (perf_map_find(map, address, names, &frame))
                g_assert(*frame.name && frame.file && frame.line >= 0);
    }
    name_cache_free(names);
    perf_map_free(map);
    return 0;
}
