/* Reads files that a target names, without ever hanging on one. For use by one thread.
 *
 * A thread that waits for a FUSE daemon cannot be killed, and would keep wcprof from exiting. So
 * a child process opens each file, and copies those that are not on a local filesystem. When it
 * stalls it is left behind, and that filesystem is not asked again until it has answered. */
#pragma once

#include "base/fd.h"
#include "isolate/file_worker.h"

#include <glib.h>

typedef struct FileLoader FileLoader;

FileLoader *file_loader_new(void);
void file_loader_free(FileLoader *loader);

/* A stalled worker that has got its answer holds the file until this, or the next load. */
void file_loader_end_recovered(FileLoader *loader);

/* The root for a path that wcprof or its user made up, which is resolved as usual. */
#define OWN_ROOT (-100)

/* A regular file that is not empty, or -1. The path and its links are resolved inside the directory
 * `root_fd`. Map it, since a read may wait for the disk. */
Fd file_open(FileLoader *loader, int root_fd, const char *path, FileFacts *facts);
/* A view of such a file, which follows changes to it; or NULL. `facts` may be NULL. */
GBytes *file_load(FileLoader *loader, int root_fd, const char *path, FileFacts *facts);

/* As much of a file on `device` as a process has mapped, with zeros between the pieces. */
GBytes *file_load_from_memory(FileLoader *loader, pid_t pid, dev_t device, const FilePiece *pieces,
                              size_t count);
