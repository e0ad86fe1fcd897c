#include "session/record_outputs.h"

#include "base/error.h"
#include "base/text.h"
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

struct RecordOutputs {
    const Options *options;
    Tracker *tracker;
    char **paths;
    GPtrArray *open;   /* of Output */
    unsigned interval; /* counts those that got a file */
    bool any_written;
    GQueue written; /* oldest first; only with --keep */
};

/* The name comes from the target, so it must not steer the path. */
char *record_default_path(const Session *session, const char *format)
{
    g_autofree char *name = g_strndup(session_name(session), 64);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.+", '_');
    g_autofree char *id = g_strdup_printf("-%d", session_pid(session));
    return g_strconcat("wcprof-", name, session_pid(session) ? id : "", output_extension(format),
                       NULL);
}

/* DIR/NAME.prof gives DIR/NAME-20270101T120000Z.prof, and never the name of a file that exists. */
static char *stamped_path(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *extension = strrchr(name, '.') ? strrchr(name, '.') : name + strlen(name);
    if (g_str_has_suffix(name, ".pb.gz"))
        extension -= strlen(".pb");
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    for (int attempt = 1;; attempt++) {
        g_autofree char *serial = attempt > 1 ? g_strdup_printf("_%d", attempt) : g_strdup("");
        char *stamped = g_strdup_printf("%.*s%s%s%s%s", (int)(extension - path), path,
                                        extension > name ? "-" : "", stamp, serial, extension);
        if (lstat(stamped, &(struct stat){0}))
            return stamped;
        g_free(stamped);
    }
}

static void connect_sinks(RecordOutputs *outputs, void (*connect)(Tracker *, const SpanSink *))
{
    for (size_t i = 0; outputs->open && i < outputs->open->len; i++) {
        const SpanSink *sink = output_sink(outputs->open->pdata[i], &outputs->options->filter);
        if (sink)
            connect(outputs->tracker, sink);
    }
}

static void replace_outputs(RecordOutputs *outputs, GPtrArray *fresh)
{
    connect_sinks(outputs, tracker_remove_sink);
    g_clear_pointer(&outputs->open, g_ptr_array_unref);
    outputs->open = fresh;
    connect_sinks(outputs, tracker_add_sink);
}

static bool names_a_file(const char *path)
{
    return strcmp(path, "-") != 0 &&
           (!g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

bool record_outputs_rotate(RecordOutputs *outputs, GError **error)
{
    const Options *options = outputs->options;
    g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    for (char **path = outputs->paths; *path; path++) {
        if (options->every_ns && !names_a_file(*path))
            return fail_usage(error,
                              "--every makes a file for each interval, so -o needs a name "
                              "such as DIR/NAME.prof, not '%s'",
                              *path);
        g_autofree char *name = options->every_ns ? stamped_path(*path) : g_strdup(*path);
        Output *output = output_open(name, options->format, error);
        if (!output)
            return false;
        g_ptr_array_add(fresh, output);
    }
    replace_outputs(outputs, g_steal_pointer(&fresh));
    outputs->interval += outputs->any_written;
    outputs->any_written = false;
    return true;
}

RecordOutputs *record_outputs_open(const Options *options, Session *session, GError **error)
{
    RecordOutputs *outputs = g_new0(RecordOutputs, 1);
    outputs->options = options;
    outputs->tracker = session_tracker(session);
    g_autofree char *fallback = record_default_path(session, options->format);
    outputs->paths = g_strdupv(options->outputs ? options->outputs : (char *[]){fallback, NULL});
    if (!record_outputs_rotate(outputs, error))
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
    replace_outputs(outputs, NULL);
    g_strfreev(outputs->paths);
    g_queue_clear_full(&outputs->written, written_file_free);
    g_free(outputs);
}

static void remember_files(RecordOutputs *outputs, const Output *output)
{
    for (const char *const *path = output_files(output); *path; path++) {
        WrittenFile file = {g_strdup(*path), .interval = outputs->interval};
        lstat(*path, &file.identity);
        g_queue_push_tail(&outputs->written, g_memdup2(&file, sizeof file));
    }
}

static void remove_old_files(RecordOutputs *outputs)
{
    for (WrittenFile *file; (file = g_queue_peek_head(&outputs->written)) &&
                            file->interval + outputs->options->keep <= outputs->interval;) {
        struct stat now;
        if (!lstat(file->path, &now) && now.st_ino == file->identity.st_ino &&
            !memcmp(&now.st_mtim, &file->identity.st_mtim, sizeof now.st_mtim))
            unlink(file->path);
        written_file_free(g_queue_pop_head(&outputs->written));
    }
}

bool record_outputs_write(RecordOutputs *outputs, const Profile *profile, bool is_last,
                          GError **error)
{
    bool all_written = true;
    for (size_t i = 0; i < outputs->open->len; i++) {
        Output *output = outputs->open->pdata[i];
        if (output_is_stream(output) && !is_last)
            continue;
        all_written &= output_write(output, profile, all_written ? error : NULL);
        outputs->any_written |= *output_files(output) != NULL;
        if (outputs->options->keep)
            remember_files(outputs, output);
    }
    if (outputs->any_written)
        remove_old_files(outputs);
    return all_written;
}

bool record_outputs_show_history(const RecordOutputs *outputs)
{
    for (size_t i = 0; i < outputs->open->len; i++)
        if (output_shows_history(outputs->open->pdata[i]))
            return true;
    return false;
}

bool record_outputs_any_written(const RecordOutputs *outputs)
{
    return outputs->any_written;
}

void record_outputs_describe(const RecordOutputs *outputs, FILE *out)
{
    for (size_t i = 0; i < outputs->open->len; i++) {
        const Output *output = outputs->open->pdata[i];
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
