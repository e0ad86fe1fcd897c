/* The files of a recording: their names, and with --every, a new set for each interval. */
#pragma once

#include "session/session.h"

typedef struct RecordOutputs RecordOutputs;

/* The file to write when the user names none. The caller frees it. */
char *record_default_path(const Session *session, const char *format);

/* Refuses any that cannot be written. */
RecordOutputs *record_outputs_open(const Options *options, Session *session, GError **error);
void record_outputs_free(RecordOutputs *outputs);

/* Tries every output, and reports the first that fails. A stream waits for the last write, since
 * it cannot take the first back. */
bool record_outputs_write(RecordOutputs *outputs, const Profile *profile, bool is_last,
                          GError **error);
/* Whether any shows when time was spent; see tally_keep_history. */
bool record_outputs_show_history(const RecordOutputs *outputs);
/* Whether any of the present files has been written. */
bool record_outputs_any_written(const RecordOutputs *outputs);
/* Moves on to the files of the next interval. If one cannot be opened, those of before stay. */
bool record_outputs_rotate(RecordOutputs *outputs, GError **error);
/* Says what was last written, and how to open it. */
void record_outputs_describe(const RecordOutputs *outputs, FILE *out);
