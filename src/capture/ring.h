/* An ordered queue of records from one thread to another. Neither ever waits for the other. */
#pragma once

#include <stddef.h>

enum {
    RING_SIZE = 32 << 20,
    RING_ROOM = RING_SIZE + 4096,
};

typedef struct Ring Ring;

Ring *ring_new(void);
void ring_free(Ring *ring);
/* A ring in RING_ROOM bytes of zeros, which two processes may share at one address. */
Ring *ring_at(void *memory);

/* The writer's side. Room for one record, or NULL if the ring would then hold more than `limit`. */
void *ring_reserve(Ring *ring, size_t size, size_t limit);
void ring_commit(Ring *ring);
size_t ring_used(const Ring *ring);

/* The reader's side. The oldest record, or NULL; it stays valid until it is consumed. */
void *ring_peek(Ring *ring);
void ring_consume(Ring *ring);
