#include "runtimes/hotspot/page_cache.h"

#include "base/clock.h"

#include <string.h>

enum {
    PAGE_BYTES = 4096,
    GROUP_PAGES = 4,
    MOST_PAGES = 2048,
};

struct PageCache {
    RemoteMemory *memory;
    GHashTable *pages; /* by address; NULL for one that could not be read */
    int64_t oldest_ns;
};

PageCache *page_cache_new(RemoteMemory *memory)
{
    PageCache *cache = g_new(PageCache, 1);
    *cache = (PageCache){memory, g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    return cache;
}

void page_cache_free(PageCache *cache)
{
    g_hash_table_unref(cache->pages);
    g_free(cache);
}

void page_cache_advance(PageCache *cache, int64_t monotonic_ns)
{
    if (cache->oldest_ns < monotonic_ns)
        g_hash_table_remove_all(cache->pages);
}

static bool has_page(const PageCache *cache, uint64_t address)
{
    return g_hash_table_contains(cache->pages, GSIZE_TO_POINTER(address));
}

/* Asking costs as much as several pages, so the second miss in a group reads all of it. */
static void read_pages(PageCache *cache, uint64_t address)
{
    if (g_hash_table_size(cache->pages) >= MOST_PAGES)
        g_hash_table_remove_all(cache->pages);
    if (!g_hash_table_size(cache->pages))
        cache->oldest_ns = clock_now_ns();
    RemoteRead reads[GROUP_PAGES];
    size_t count = 0;
    uint64_t group = address - address % ((uint64_t)GROUP_PAGES * PAGE_BYTES);
    for (size_t i = 0; i < GROUP_PAGES; i++)
        if (!has_page(cache, group + i * PAGE_BYTES))
            reads[count++].address = group + i * PAGE_BYTES;
    if (count == GROUP_PAGES) {
        reads[0].address = address;
        count = 1;
    }
    for (size_t i = 0; i < count; i++)
        reads[i] = (RemoteRead){reads[i].address, PAGE_BYTES, g_malloc(PAGE_BYTES), 0};
    remote_memory_read_many(cache->memory, reads, count);
    for (RemoteRead *each = reads; each < reads + count; each++) {
        if (each->copied < PAGE_BYTES)
            g_clear_pointer(&each->buffer, g_free);
        g_hash_table_insert(cache->pages, GSIZE_TO_POINTER(each->address), each->buffer);
    }
}

static const uint8_t *page_at(PageCache *cache, uint64_t address)
{
    void *page;
    while (!g_hash_table_lookup_extended(cache->pages, GSIZE_TO_POINTER(address), NULL, &page))
        read_pages(cache, address);
    return page;
}

bool page_cache_read(PageCache *cache, uint64_t address, void *buffer, size_t size)
{
    if (size > PAGE_BYTES)
        return remote_memory_read(cache->memory, address, buffer, size);
    for (size_t done = 0, step; done < size; done += step) {
        size_t within = (address + done) % PAGE_BYTES;
        const uint8_t *page = page_at(cache, address + done - within);
        if (!page)
            return false;
        step = MIN(size - done, PAGE_BYTES - within);
        memcpy((uint8_t *)buffer + done, page + within, step);
    }
    return true;
}
