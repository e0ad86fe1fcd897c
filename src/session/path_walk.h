/* Follows an output's path one part at a time, because the target's user may have planted a
 * symbolic link in it for root to write through. The links of root and of wcprof's own user are
 * followed, and those of the user who ran sudo if the walk ends in a directory of theirs. */
#pragma once

#include "base/fd.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    Fd directory; /* where the walk stands; AT_FDCWD to start from the working directory */
    char *name;   /* the last part, in that directory */
    int links;
    char *suspect_link; /* the name of the last link that is another user's */
    bool is_refused;    /* that link is why a call failed */
} PathWalk;

void path_walk_clear(PathWalk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PathWalk, path_walk_clear)

/* Goes to the directory that holds the path's last part. Sets errno if it fails. */
bool path_walk_to_parent(PathWalk *walk, const char *path);
/* Also follows links in the last part, but for one like /proc/self/fd/1, which stands for a
 * descriptor. `file` is then an O_PATH descriptor of it, or negative if there is no such file. */
bool path_walk_to_file(PathWalk *walk, const char *path, Fd *file);
