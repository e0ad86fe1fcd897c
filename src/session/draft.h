/* A file that is being written. It gets its name only when it is whole, and leaves nothing behind
 * otherwise. Each call sets errno if it fails. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    int directory; /* borrowed */
    FILE *file;
    char *name; /* a hidden one, while it needs one; else NULL */
} Draft;

bool draft_open(Draft *draft, int directory, mode_t mode);
void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

/* Takes the place of any file of that name. */
bool draft_publish(Draft *draft, const char *name);
/* Fails with EEXIST if the name is taken, and can then be tried with another. */
bool draft_publish_new(Draft *draft, const char *name);
