#include "runtimes/go/scattered_reads.h"

enum {
    WIDEST_GAP = 1024 /* less than a page, so that no page is touched for nothing */
};

static int compare_addresses(const void *first, const void *second)
{
    const RemoteRead *a = *(RemoteRead *const *)first, *b = *(RemoteRead *const *)second;
    return (a->address > b->address) - (a->address < b->address);
}

void *read_scattered(RemoteMemory *memory, RemoteRead *pieces, size_t count)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(count);
    for (RemoteRead *piece = pieces; piece < pieces + count; piece++) {
        piece->copied = 0;
        if (piece->size && piece->address < INT64_MAX - piece->size)
            g_ptr_array_add(sorted, piece);
    }
    g_ptr_array_sort(sorted, compare_addresses);

    g_autofree RemoteRead *runs = g_new(RemoteRead, sorted->len);
    g_autofree size_t *run_of = g_new(size_t, sorted->len);
    size_t run_count = 0, total = 0;
    for (size_t i = 0; i < sorted->len; i++) {
        const RemoteRead *piece = sorted->pdata[i];
        if (!i ||
            piece->address > runs[run_count - 1].address + runs[run_count - 1].size + WIDEST_GAP)
            runs[run_count++] = (RemoteRead){.address = piece->address};
        RemoteRead *run = &runs[run_of[i] = run_count - 1];
        size_t size = MAX(run->size, piece->address + piece->size - run->address);
        total += size - run->size;
        run->size = size;
    }
    uint8_t *bytes = g_malloc(total);
    for (size_t i = 0, used = 0; i < run_count; used += runs[i++].size)
        runs[i].buffer = bytes + used;
    remote_memory_read_many(memory, runs, run_count);

    for (size_t i = 0; i < sorted->len; i++) {
        RemoteRead *piece = sorted->pdata[i];
        const RemoteRead *run = &runs[run_of[i]];
        size_t offset = piece->address - run->address;
        piece->buffer = (uint8_t *)run->buffer + offset;
        piece->copied = offset + piece->size <= run->copied ? piece->size : 0;
    }
    return bytes;
}
