/* The files of a recording: their names, and with --every, a new set for each interval. */
#pragma once

#include "session/session.h"

typedef struct RecordOutputs RecordOutputs;

typedef enum {
    WRITE_SNAPSHOT, /* a later write takes its place */
    WRITE_INTERVAL,
    WRITE_LAST,
} WriteOccasion;

/* The file to write when the user names none. The caller frees it. */
char *record_default_path(const Session *session, const char *format);

/* Refuses any that cannot be written, or that the program needs. */
RecordOutputs *record_outputs_open(const Options *options, Session *session, GError **error);
void record_outputs_free(RecordOutputs *outputs);

/* Tries every output, and reports all that fail. A stream waits for the last write, since it cannot
 * take the first back. What the last cannot write, it saves in the folder for temporary files. */
bool record_outputs_write(RecordOutputs *outputs, const Profile *profile, WriteOccasion occasion,
                          GError **error);
/* Whether any shows when time was spent; see tally_keep_history. */
bool record_outputs_show_history(const RecordOutputs *outputs);
/* Whether the latest write made any file. */
bool record_outputs_any_written(const RecordOutputs *outputs);
/* Moves on to the names of the next interval. Unless it `starts_over`, they hold this one too. */
void record_outputs_rotate(RecordOutputs *outputs, bool starts_over);
bool record_outputs_have_stream(const RecordOutputs *outputs);
/* Keeps streams flowing. Returns false once there is nobody left to record for. */
bool record_outputs_pump(RecordOutputs *outputs);
/* Says what was last written, and how to open it. */
void record_outputs_describe(const RecordOutputs *outputs, FILE *out);
