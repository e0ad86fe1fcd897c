/* Reads that can wait forever behind a hung target's locks: its memory, and a few files of /proc.
 * They are asked for first, and then made together as one job. No page is brought in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PEEK_PATIENCE_MS = 1000
};

typedef struct {
    pid_t pid, tid;
    char file[24]; /* below /proc/PID/task/TID */
    uint64_t address;
    size_t size;
    /* After the run: `size` bytes and a NUL, with zeros for pages that are not there; or NULL if
     * nothing could be read. Aligned for any type. */
    const void *bytes;
} Peek;

typedef struct Peeks Peeks;

Peeks *peeks_new(void);
void peeks_free(Peeks *peeks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peeks, peeks_free)

/* The Peeks own the result, which is the same for equal requests within a process. */
const Peek *peek_memory(Peeks *peeks, pid_t pid, pid_t tid, uint64_t address, size_t size);
const Peek *peek_file(Peeks *peeks, pid_t pid, pid_t tid, const char *file, size_t most);

/* Call it once. Returns false if it gave up before the end. */
bool peeks_run(Peeks *peeks, int patience_ms);
