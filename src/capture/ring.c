#include "capture/ring.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    KEPT_SIZE = 1 << 20,
    LAPS_BEFORE_SHRINKING = 100,
};

/* Positions only grow; a position's place in the buffer is its remainder by RING_SIZE. */
struct Ring {
    uint8_t *bytes;
    _Atomic uint64_t written, consumed;
    /* An empty ring starts over at the front, so that few of its pages are ever touched. */
    _Atomic uint64_t fresh_start;
    uint64_t reserved_end, peeked_end;
    unsigned short_laps; /* since one that went past KEPT_SIZE; 0 if none has */
};

typedef struct {
    _Alignas(16) size_t size; /* with this header; 0 means that the next record is at the front */
} Header;

static Header *header_at(const Ring *ring, uint64_t position)
{
    return (Header *)(ring->bytes + position % RING_SIZE);
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint64_t oldest(const Ring *ring)
{
    uint64_t consumed = ring->consumed, fresh_start = ring->fresh_start;
    return MAX(consumed, fresh_start);
}

Ring *ring_new(void)
{
    Ring *ring = g_new0(Ring, 1);
    ring->bytes = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring->bytes == MAP_FAILED)
        g_error("out of memory");
    /* Workers must not see the stacks in it, nor make its writer copy pages. */
    madvise(ring->bytes, RING_SIZE, MADV_DONTFORK);
    return ring;
}

Ring *ring_at(void *memory)
{
    Ring *ring = memory;
    ring->bytes = (uint8_t *)memory + (RING_ROOM - RING_SIZE);
    return ring;
}

void ring_free(Ring *ring)
{
    munmap(ring->bytes, RING_SIZE);
    g_free(ring);
}

/* The pages that a slow reader has once made it touch are given back. */
static uint64_t start_over(Ring *ring, uint64_t end)
{
    if (end % RING_SIZE > KEPT_SIZE) {
        ring->short_laps = 1;
    } else if (ring->short_laps && ring->short_laps++ == LAPS_BEFORE_SHRINKING) {
        madvise(ring->bytes + KEPT_SIZE, RING_SIZE - KEPT_SIZE, MADV_DONTNEED);
        ring->short_laps = 0;
    }
    uint64_t start = round_up(end, RING_SIZE);
    ring->fresh_start = start;
    return start;
}

void *ring_reserve(Ring *ring, size_t size, size_t limit)
{
    size = sizeof(Header) + round_up(size, sizeof(Header));
    uint64_t end = ring->written;
    if (oldest(ring) >= end)
        end = start_over(ring, end);
    uint64_t start = end % RING_SIZE + size > RING_SIZE ? round_up(end, RING_SIZE) : end;
    if (start + size - oldest(ring) > limit)
        return NULL;
    header_at(ring, end)->size = 0;
    header_at(ring, start)->size = size;
    ring->reserved_end = start + size;
    return header_at(ring, start) + 1;
}

void ring_commit(Ring *ring)
{
    ring->written = ring->reserved_end;
}

size_t ring_used(const Ring *ring)
{
    uint64_t start = oldest(ring), end = ring->written;
    return end > start ? end - start : 0;
}

void *ring_peek(Ring *ring)
{
    uint64_t end = ring->written, start = oldest(ring);
    if (start >= end)
        return NULL;
    if (!header_at(ring, start)->size)
        start = round_up(start, RING_SIZE);
    ring->peeked_end = start + header_at(ring, start)->size;
    return header_at(ring, start) + 1;
}

void ring_consume(Ring *ring)
{
    ring->consumed = ring->peeked_end;
}
