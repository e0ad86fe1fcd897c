#include "base/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
    HUGE_PAGE = 2 << 20
};

static uint8_t *allocate(size_t size)
{
    uint8_t *bytes = g_try_malloc(size);
    if (bytes && size > 2 * HUGE_PAGE) /* page faults would take as long as the inflating */
        madvise(bytes + (-(uintptr_t)bytes & (HUGE_PAGE - 1)), size - HUGE_PAGE, MADV_HUGEPAGE);
    return bytes;
}

GBytes *inflate_zlib(const void *packed, size_t packed_size, size_t size)
{
    g_autofree uint8_t *bytes = allocate(size);
    struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    bool done =
        bytes && zlib && !libdeflate_zlib_decompress(zlib, packed, packed_size, bytes, size, NULL);
    libdeflate_free_decompressor(zlib);
    return done ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

GBytes *inflate_zstd(const void *packed, size_t packed_size, size_t size)
{
    g_autofree uint8_t *bytes = allocate(size);
    bool done = bytes && ZSTD_decompress(bytes, size, packed, packed_size) == size;
    return done ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

GBytes *inflate_xz(const void *packed, size_t packed_size, size_t most)
{
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t room = 16 * packed_size; room && room <= most && result == LZMA_BUF_ERROR;
         room *= 4) {
        g_autofree uint8_t *bytes = g_malloc(room);
        uint64_t memory_limit = most;
        size_t read = 0, size = 0;
        result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &read, packed_size,
                                           bytes, &size, room);
        if (result == LZMA_OK)
            return g_bytes_new_take(g_steal_pointer(&bytes), size);
    }
    return NULL;
}
