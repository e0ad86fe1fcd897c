/* The filesystems that a process sees. None of them is touched. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int id;
    dev_t device;
    char *root, *point, *type, *source, *options; /* any bytes */
} Mount;

/* An array of Mount, from the text of mountinfo, which may be NULL. */
GArray *mounts_parse(const char *text);

/* Each returns NULL if there is none. */
const Mount *mounts_find_id(const GArray *mounts, int id);
const Mount *mounts_find_device(const GArray *mounts, dev_t device);
/* Goes by the path's text, so it knows nothing of symbolic links. */
const Mount *mounts_find_path(const GArray *mounts, const char *path);

/* Whether a server, on the network or behind FUSE, must answer for it. */
bool mount_is_served(const Mount *mount);
/* The rest of `path` if it is `directory` or lies below; else NULL. */
const char *path_below(const char *path, const char *directory);
