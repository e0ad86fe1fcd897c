#include "session/record_outputs.h"

#include "base/error.h"
#include "base/text.h"
#include "session/file_names.h"
#include "session/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that this run wrote. What has since taken its name is not ours to remove. */
typedef struct {
    char *path;
    struct stat identity;
    unsigned interval;
} WrittenFile;

/* One -o. */
typedef struct {
    char *path; /* as given */
    Output *output;
    unsigned intervals; /* counts those that got a file */
    GQueue written;     /* oldest first; only with --keep */
} Series;

struct RecordOutputs {
    const Options *options;
    Tracker *tracker;
    char *default_name;
    GArray *series;
    bool any_written;
};

/* The name comes from the target, so it must not steer the path. */
static char *default_name(const Session *session)
{
    g_autofree char *name = g_strndup(session_name(session), 64);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.+", '_');
    return session_pid(session) ? g_strdup_printf("wcprof-%s-%d", name, session_pid(session))
                                : g_strconcat("wcprof-", name, NULL);
}

char *record_default_path(const Session *session, const char *format)
{
    g_autofree char *name = default_name(session);
    return g_strconcat(name, output_extension(format), NULL);
}

static Series *series_at(const RecordOutputs *outputs, size_t index)
{
    return &g_array_index(outputs->series, Series, index);
}

/* Whether a word of the command line names this file, as a script or its input. */
static bool is_named_by(char **argv, const char *path)
{
    struct stat output, word;
    if (!argv || stat(path, &output) || !S_ISREG(output.st_mode))
        return false;
    for (; *argv; argv++)
        if (!stat(*argv, &word) && word.st_dev == output.st_dev && word.st_ino == output.st_ino)
            return true;
    return false;
}

static bool add_series(RecordOutputs *outputs, const char *path, GError **error)
{
    const Options *options = outputs->options;
    if (options->every_ns && !file_name_is_plain(path))
        return fail_usage(error,
                          "--every makes a file for each interval, so -o needs a name "
                          "such as DIR/NAME.prof, not '%s'",
                          path);
    /* Only a file that the user has named may be replaced. */
    bool is_new = options->every_ns || !options->outputs;
    if (!is_new && is_named_by(options->program, path))
        return fail(error,
                    "will not replace %s: the program's command line names it. -o names "
                    "the profile to write",
                    path);
    g_autofree char *name = options->every_ns ? file_name_stamped(path) : g_strdup(path);
    Output *output = output_open(name, options->format,
                                 DESTINATION_IS_QUEUED | (is_new ? DESTINATION_IS_NEW : 0), error);
    if (!output)
        return false;
    g_array_append_val(outputs->series, ((Series){g_strdup(path), output, 0, G_QUEUE_INIT}));
    const SpanSink *sink = output_sink(output, &options->filter);
    if (sink)
        tracker_add_sink(outputs->tracker, sink);
    return true;
}

RecordOutputs *record_outputs_open(const Options *options, Session *session, GError **error)
{
    RecordOutputs *outputs = g_new(RecordOutputs, 1);
    *outputs = (RecordOutputs){options, session_tracker(session), default_name(session),
                               .series = g_array_new(FALSE, FALSE, sizeof(Series))};
    g_autofree char *fallback = record_default_path(session, options->format);
    char *only_fallback[] = {fallback, NULL};
    for (char **path = options->outputs ?: only_fallback; outputs && *path; path++)
        if (!add_series(outputs, *path, error))
            g_clear_pointer(&outputs, record_outputs_free);
    return outputs;
}

static void written_file_free(void *data)
{
    WrittenFile *file = data;
    g_free(file->path);
    g_free(file);
}

void record_outputs_free(RecordOutputs *outputs)
{
    for (size_t i = 0; i < outputs->series->len; i++) {
        Series *series = series_at(outputs, i);
        const SpanSink *sink = output_sink(series->output, &outputs->options->filter);
        if (sink)
            tracker_remove_sink(outputs->tracker, sink);
        output_free(series->output);
        g_queue_clear_full(&series->written, written_file_free);
        g_free(series->path);
    }
    g_array_unref(outputs->series);
    g_free(outputs->default_name);
    g_free(outputs);
}

void record_outputs_rotate(RecordOutputs *outputs, bool starts_over)
{
    for (size_t i = 0; i < outputs->series->len; i++) {
        Series *series = series_at(outputs, i);
        g_autofree char *name = file_name_stamped(series->path);
        destination_renew(output_destination(series->output), name);
        if (starts_over)
            output_start_over(series->output);
    }
}

bool record_outputs_have_stream(const RecordOutputs *outputs)
{
    for (size_t i = 0; i < outputs->series->len; i++)
        if (destination_stream(output_destination(series_at(outputs, i)->output)))
            return true;
    return false;
}

bool record_outputs_pump(RecordOutputs *outputs)
{
    bool any_open = false;
    for (size_t i = 0; i < outputs->series->len; i++)
        any_open |= destination_pump(output_destination(series_at(outputs, i)->output));
    return any_open;
}

/* Counts the interval just written, and removes all before the last `keep`. */
static void keep_last(Series *series, unsigned keep)
{
    for (const char *const *path = output_files(series->output); *path; path++) {
        WrittenFile file = {g_strdup(*path), .interval = series->intervals};
        lstat(*path, &file.identity);
        g_queue_push_tail(&series->written, g_memdup2(&file, sizeof file));
    }
    series->intervals++;
    for (WrittenFile *file; (file = g_queue_peek_head(&series->written)) &&
                            file->interval + keep < series->intervals;) {
        struct stat now;
        if (!lstat(file->path, &now) && now.st_ino == file->identity.st_ino &&
            !memcmp(&now.st_mtim, &file->identity.st_mtim, sizeof now.st_mtim))
            unlink(file->path);
        written_file_free(g_queue_pop_head(&series->written));
    }
}

/* The part of an interval in which a recording ends must not push out the only whole one. */
static unsigned count_to_keep(const Options *options, const Profile *profile,
                              WriteOccasion occasion)
{
    bool is_part =
        occasion == WRITE_LAST && profile->facts.duration_ns < options->every_ns / 10 * 9;
    return MAX(options->keep, is_part ? 2 : 1);
}

/* Saves what could not be written in a temporary file, unless its reader has chosen to leave. */
static void rescue(const RecordOutputs *outputs, Output *output, const Profile *profile,
                   GString *failures)
{
    if (!*output_files(output) && !destination_has_lost_reader(output_destination(output)) &&
        output_move_to_safety(output, outputs->default_name) && output_write(output, profile, NULL))
        g_string_append_printf(failures, ". Saved it as %s instead", *output_files(output));
}

static void write_series(RecordOutputs *outputs, Series *series, const Profile *profile,
                         WriteOccasion occasion, GString *failures)
{
    g_autoptr(GError) error = NULL;
    bool written = output_write(series->output, profile, &error);
    outputs->any_written |= *output_files(series->output) != NULL;
    if (written && outputs->options->keep && occasion != WRITE_SNAPSHOT)
        keep_last(series, count_to_keep(outputs->options, profile, occasion));
    if (!written)
        g_string_append_printf(failures, "%s%s", failures->len ? "; " : "", error->message);
    if (!written && occasion == WRITE_LAST)
        rescue(outputs, series->output, profile, failures);
}

bool record_outputs_write(RecordOutputs *outputs, const Profile *profile, WriteOccasion occasion,
                          GError **error)
{
    g_autoptr(GString) failures = g_string_new(NULL);
    outputs->any_written = false;
    /* Files go first, so that no reader delays them. */
    for (size_t i = 0; i < outputs->series->len; i++)
        if (!output_is_stream(series_at(outputs, i)->output))
            write_series(outputs, series_at(outputs, i), profile, occasion, failures);
    for (size_t i = 0; occasion == WRITE_LAST && i < outputs->series->len; i++)
        if (output_is_stream(series_at(outputs, i)->output))
            write_series(outputs, series_at(outputs, i), profile, occasion, failures);
    return !failures->len || fail(error, "%s", failures->str);
}

bool record_outputs_show_history(const RecordOutputs *outputs)
{
    for (size_t i = 0; i < outputs->series->len; i++)
        if (output_shows_history(series_at(outputs, i)->output))
            return true;
    return false;
}

bool record_outputs_any_written(const RecordOutputs *outputs)
{
    return outputs->any_written;
}

void record_outputs_describe(const RecordOutputs *outputs, FILE *out)
{
    for (size_t i = 0; i < outputs->series->len; i++) {
        const Output *output = series_at(outputs, i)->output;
        g_autofree char *files = g_strjoinv(", ", (char **)output_files(output));
        g_autofree char *hint = output_viewing_hint(output);
        if (!*files || g_str_equal(files, "-"))
            continue;
        g_autofree char *line =
            g_strconcat("Wrote ", files, hint ? ". Open it with: " : NULL, hint, NULL);
        g_autofree char *printable = text_printable(line);
        fprintf(out, "%s\n", printable);
    }
}
