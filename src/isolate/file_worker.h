/* The process that touches files for a FileLoader, and what the two say to each other. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MAX_DEAD_MOUNTS = 16,
    MAX_FILE_PIECES = 32,
};

/* A part of a file, as it lies in a process's memory. */
typedef struct {
    uint64_t address, size, offset;
} FilePiece;

typedef struct {
    dev_t device;
    ino_t inode;
    uid_t owner;
    uint64_t size, modified_ns;
    bool copied; /* the bytes are a copy, which does not follow the file */
} FileFacts;

/* Memory that the two processes share. */
typedef struct {
    /* The request. A root directory may come with the message that announces it. */
    char path[PATH_MAX];
    size_t piece_count; /* if not 0, `path` is a process's memory */
    FilePiece pieces[MAX_FILE_PIECES];
    uint64_t most_to_copy;
    dev_t dead_devices[MAX_DEAD_MOUNTS]; /* not to be touched; 0 in unused places */

    /* How the work goes. */
    _Atomic dev_t device; /* of the filesystem that is being asked */

    /* The answer. The message that announces it carries the descriptor, unless there is none. */
    FileFacts facts;
} FileRequest;

/* Serves the requests in a FileRequest until the socket closes. */
void file_worker_run(void *request);
