/* Decompresses untrusted bytes in memory. Each returns NULL if they are damaged or too many. */
#pragma once

#include <glib.h>

/* For a result of exactly `size` bytes. */
GBytes *inflate_zlib(const void *packed, size_t packed_size, size_t size);
GBytes *inflate_zstd(const void *packed, size_t packed_size, size_t size);

GBytes *inflate_xz(const void *packed, size_t packed_size, size_t most);
