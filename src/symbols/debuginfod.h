/* Downloads debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

typedef struct Debuginfod Debuginfod;

/* NULL, after telling `on_progress` why, if there is no server or no client library. */
Debuginfod *debuginfod_new(void (*on_progress)(const char *message));
void debuginfod_free(Debuginfod *client);

/* The path of the file in the local cache, for the caller to free; or NULL. `name` is for people.
 * After a server has stalled or the user has interrupted, nothing more is asked for. */
char *debuginfod_fetch(Debuginfod *client, const char *build_id, const char *name);
