#include "capture/perf/rings.h"

struct PerfReader {
    GArray *entries, *tails;
    size_t visited;
    int64_t whole_until_ns;                                   /* a ring then had no room for more */
    uint64_t joined[MAX_PERF_RECORD_SIZE / sizeof(uint64_t)]; /* a record that wraps around */
};

PerfReader *perf_reader_new(void)
{
    PerfReader *reader = g_new(PerfReader, 1);
    reader->entries = g_array_new(FALSE, FALSE, sizeof(PerfEntry));
    reader->tails = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    reader->visited = 0;
    return reader;
}

void perf_reader_free(PerfReader *reader)
{
    g_array_unref(reader->entries);
    g_array_unref(reader->tails);
    g_free(reader);
}

/* The bytes at a position: in place, or put together in `spare`. */
static const void *bytes_at(const PerfRing *ring, uint64_t position, size_t size, void *spare)
{
    size_t offset = position & (ring->size - 1), first = ring->size - offset;
    if (size <= first)
        return ring->bytes + offset;
    memcpy(spare, ring->bytes + offset, first);
    memcpy((char *)spare + first, ring->bytes, size - first);
    return spare;
}

/* Records are whole words, so a header never wraps. */
static const struct perf_event_header *header_at(const PerfRing *ring, uint64_t position)
{
    return (const void *)(ring->bytes + (position & (ring->size - 1)));
}

bool perf_entry_is_fork(const PerfEntry *entry)
{
    return header_at(entry->ring, entry->position)->type == PERF_RECORD_FORK;
}

bool perf_reader_may_have_missed(const PerfReader *reader, const PerfEntry *entry)
{
    return (int64_t)entry->origin.time_ns > reader->whole_until_ns;
}

void perf_reader_decode(PerfReader *reader, const PerfEntry *entry, PerfRecord *record)
{
    size_t size = header_at(entry->ring, entry->position)->size;
    perf_record_decode(bytes_at(entry->ring, entry->position, size, reader->joined), record);
}

/* Returns the position at which it stopped. */
static uint64_t list_entries(const PerfRing *ring, int64_t until_ns, GArray *entries)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t position = ring->control->data_tail;
    while (position < head) {
        const struct perf_event_header *header = header_at(ring, position);
        PerfEntry entry = {.ring = ring, .position = position};
        PerfOrigin spare;
        entry.origin = *(const PerfOrigin *)bytes_at(ring, position + perf_origin_offset(header),
                                                     sizeof spare, &spare);
        if ((int64_t)entry.origin.time_ns >= until_ns)
            break;
        g_array_append_val(entries, entry);
        position += header->size;
    }
    return position;
}

static int by_time(const void *first, const void *second)
{
    const PerfEntry *a = first, *b = second;
    return (a->origin.time_ns > b->origin.time_ns) - (a->origin.time_ns < b->origin.time_ns);
}

/* The kernel reports a loss only with its next record, which is too late to act on. */
static double fullness(const PerfRing *ring)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return (double)(head - ring->control->data_tail) / (double)(ring->size - MAX_PERF_RECORD_SIZE);
}

static void list_all(PerfReader *reader, const PerfRing *rings, size_t count, int64_t until_ns)
{
    g_array_set_size(reader->entries, 0);
    g_array_set_size(reader->tails, count);
    reader->whole_until_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        GArray *entries = reader->entries;
        size_t before = entries->len;
        g_array_index(reader->tails, uint64_t, i) = list_entries(&rings[i], until_ns, entries);
        if (entries->len == before || fullness(&rings[i]) < 1)
            continue;
        const PerfEntry *last = &g_array_index(entries, PerfEntry, entries->len - 1);
        reader->whole_until_ns = MIN(reader->whole_until_ns, (int64_t)last->origin.time_ns);
    }
    g_array_sort(reader->entries, by_time);
}

double perf_reader_drain(PerfReader *reader, const PerfRing *rings, size_t count, int64_t until_ns,
                         PerfVisitor *visit, void *context)
{
    /* A visitor can be abandoned, and its drain is then finished by the next. */
    if (!reader->visited)
        list_all(reader, rings, count, until_ns);
    while (reader->visited < reader->entries->len)
        visit(context, reader, &g_array_index(reader->entries, PerfEntry, reader->visited++));
    reader->visited = 0;
    double fullest = 0;
    const uint64_t *tails = (const void *)reader->tails->data;
    for (size_t i = 0; i < count; i++) {
        double share = fullness(&rings[i]);
        fullest = MAX(fullest, share);
        __atomic_store_n(&rings[i].control->data_tail, tails[i], __ATOMIC_RELEASE);
    }
    return MIN(fullest, 1);
}
