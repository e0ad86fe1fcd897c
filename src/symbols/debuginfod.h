/* Downloads debug files from the servers in DEBUGINFOD_URLS, one after another, in a worker. */
#pragma once

#include <stdbool.h>

typedef struct Debuginfod Debuginfod;

/* NULL, after telling `on_progress` why, if there is no server or no client library. */
Debuginfod *debuginfod_new(void (*on_progress)(const char *message));
void debuginfod_free(Debuginfod *client);

typedef struct {
    bool is_over;
    const char *path; /* in the local cache; NULL if there is no such file, or not yet */
} Download;

/* Begins the download if it is new, and with `patient` waits for its end. `name` is for people.
 * After a server has stalled or the user has interrupted, nothing more is asked for. */
Download debuginfod_fetch(Debuginfod *client, const char *build_id, const char *name, bool patient);

/* Keeps the downloads going. It does not wait. */
void debuginfod_tend(Debuginfod *client);
