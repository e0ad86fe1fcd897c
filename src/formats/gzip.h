/* Compression for the formats that are written whole. */
#pragma once

#include <glib.h>

GBytes *gzip_compress(const void *bytes, size_t size);
