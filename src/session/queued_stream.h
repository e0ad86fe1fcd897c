/* A stream whose reader cannot hold wcprof up. What the reader does not take at once waits in
 * memory. The descriptor may be shared with other processes, so its flags are left alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct QueuedStream QueuedStream;

enum {
    READER_PATIENCE_S = 3
};

/* A reader that takes nothing for so long, while wcprof must wait for it, is given up: writes then
 * fail with ETIMEDOUT. So is a slow one when the user interrupts. Borrows the descriptor. */
QueuedStream *queued_stream_new(int fd, int patience_s);
/* Drops what is left. */
void queued_stream_free(QueuedStream *stream);

/* A write waits only when tens of megabytes do. */
FILE *queued_stream_file(const QueuedStream *stream);
/* Sends what can go now. Returns false if the reader has gone, or a write has failed. */
bool queued_stream_pump(QueuedStream *stream);
bool queued_stream_has_lost_reader(const QueuedStream *stream);
/* Waits until all is sent. Sets errno if it fails. */
bool queued_stream_finish(QueuedStream *stream);
