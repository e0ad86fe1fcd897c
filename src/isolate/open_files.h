/* Which processes of the machine have a given pipe, socket or file open. It reads only the links
 * in /proc, never the files, and misses the processes that the user may not inspect. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, tid; /* a live thread, through which to read /proc */
    int descriptor;
} OpenFile;

typedef struct OpenFiles OpenFiles;

OpenFiles *open_files_list(void);
void open_files_free(OpenFiles *open_files);
/* False if it ran out of time or room. */
bool open_files_are_complete(const OpenFiles *open_files);

/* The OpenFiles, by process, whose link is `link`. A path may differ between mount namespaces, so
 * only its last part is compared. */
GArray *open_files_find(const OpenFiles *open_files, const char *link);
