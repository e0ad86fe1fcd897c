/* Where profiles go, and in which format. A file is replaced atomically; a device, a pipe or
 * standard output ("-") is written in place. */
#pragma once

#include "report/view.h"
#include "session/destination.h"
#include "timeline/tracker.h"

typedef struct Output Output;

/* Refuses a destination that cannot be written, and changes nothing there yet. A NULL `format`
 * follows the name's extension. */
Output *output_open(const char *path, const char *format, DestinationFlags flags, GError **error);
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Whether it is written in place, so that a second write would follow the first. */
bool output_is_stream(const Output *output);
bool output_shows_history(const Output *output);
Destination *output_destination(const Output *output);
/* Forgets the samples that a timeline holds. */
void output_start_over(Output *output);
/* Gives up its place for a new, private file among the temporary ones, named after `name`. Fails
 * also for a timeline that has been streamed, of which nothing is kept. */
bool output_move_to_safety(Output *output, const char *name);

/* The formats, by index; NULL past the last. */
const char *output_format_name(size_t index);
/* The usual ending of a file in this format, which may be NULL. */
const char *output_extension(const char *format);

/* For a format that keeps samples in order, the sink that it needs from the start of the
 * recording; else NULL. The filter must outlive the output. */
const SpanSink *output_sink(Output *output, const Filter *filter);

/* Writes the whole profile; may be called again with a later one. */
bool output_write(Output *output, const Profile *profile, GError **error);

/* For a saved profile: refuses a view that the format cannot show, then writes it. */
bool output_check_view(const Output *output, bool diff, Split split, GError **error);
bool output_write_view(Output *output, const View *view, GError **error);

/* The files that the last write made. */
const char *const *output_files(const Output *output);
/* How to look at them, such as "wcprof report out.prof", or NULL. The caller frees it. */
char *output_viewing_hint(const Output *output);
