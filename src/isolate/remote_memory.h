/* Reads a target's memory for a thread that must not hang. Another thread makes the reads, and is
 * waited for only so long. Handing over costs tens of microseconds, so ask for much at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t address;
    size_t size;
    void *buffer;
    size_t copied; /* the result: less than `size` where the mapping ends, or 0 */
} RemoteRead;

typedef struct RemoteMemory RemoteMemory;

/* Opens nothing until the first read, and from then on stays with that program. */
RemoteMemory *remote_memory_new(pid_t pid);
void remote_memory_free(RemoteMemory *memory);

/* Once a read has been given up, all fail at once until it has returned. */
void remote_memory_read_many(RemoteMemory *memory, RemoteRead *reads, size_t count);
/* Returns whether all of it was read. */
bool remote_memory_read(RemoteMemory *memory, uint64_t address, void *buffer, size_t size);
