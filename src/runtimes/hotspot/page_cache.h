/* A running JVM's memory, as the main thread sees it: each page as it was at some time after the
 * sample in hand was taken. */
#pragma once

#include "isolate/remote_memory.h"

typedef struct PageCache PageCache;

PageCache *page_cache_new(RemoteMemory *memory);
void page_cache_free(PageCache *cache);

/* Forgets its pages if any was read before this time. */
void page_cache_advance(PageCache *cache, int64_t monotonic_ns);
bool page_cache_read(PageCache *cache, uint64_t address, void *buffer, size_t size);
