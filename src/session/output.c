#include "session/output.h"

#include "analysis/grouping.h"
#include "base/error.h"
#include "base/text.h"
#include "base/values.h"
#include "formats/folded.h"
#include "formats/gperftools.h"
#include "formats/html.h"
#include "formats/pprof.h"
#include "formats/trace.h"
#include "report/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    IS_BINARY = 1 << 0,
    IS_TIMELINE = 1 << 1,
    HOLDS_ONE_PROCESS = 1 << 2,
    SHOWS_DIFF = 1 << 3,
    SHOWS_SPLIT = 1 << 4,
} Traits;

/* What goes into one file. */
typedef struct {
    Output *output;
    const View *view;
    const GPtrArray *samples;
} Content;

typedef struct {
    const char *name;
    const char *extensions[3]; /* the usual one first; NULL-terminated */
    ContentWriter *write;
    unsigned traits;
    const char *before_path, *after_path; /* the command that opens a file, or NULL */
} Format;

struct Output {
    const Format *format;
    Destination *destination;
    GPtrArray *files; /* NULL-terminated */
    Trace *trace;
    FILE *spool; /* a trace's events until they are copied to its file; NULL if it is a stream */
};

static bool write_pprof(const void *context, FILE *out, G_GNUC_UNUSED GError **error)
{
    const Content *content = context;
    g_autoptr(GBytes) bytes = pprof_encode(content->view->profile);
    fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), out);
    return true;
}

static bool write_gperftools(const void *context, FILE *out, G_GNUC_UNUSED GError **error)
{
    const Content *content = context;
    gperftools_write(content->view->profile, content->samples, out);
    return true;
}

static bool write_text(const void *context, FILE *out, G_GNUC_UNUSED GError **error)
{
    text_write(((const Content *)context)->view, out);
    return true;
}

static bool write_folded(const void *context, FILE *out, G_GNUC_UNUSED GError **error)
{
    folded_write(((const Content *)context)->view, out);
    return true;
}

static bool write_html(const void *context, FILE *out, G_GNUC_UNUSED GError **error)
{
    const View *view = ((const Content *)context)->view;
    html_write(view->profile, view->base, out);
    return true;
}

static bool copy_spool(FILE *spool, FILE *out)
{
    /* A write that failed earlier has left a hole, though there may be room by now. */
    errno = ENOSPC;
    if (fflush(spool) || ferror(spool))
        return false;
    char buffer[1 << 16];
    ssize_t size;
    for (off_t at = 0; (size = pread(fileno(spool), buffer, sizeof buffer, at)) > 0; at += size)
        fwrite(buffer, 1, size, out);
    return size == 0;
}

static bool write_trace(const void *context, FILE *out, GError **error)
{
    Output *output = ((const Content *)context)->output;
    if (output->spool && !copy_spool(output->spool, out))
        return destination_fail(output->destination, error);
    trace_write_ending(output->trace, out);
    if (!output->spool)
        trace_restart(output->trace);
    return true;
}

/* The first is the default. */
static const Format formats[] = {
    {"pprof", {".prof"}, write_pprof, IS_BINARY, "wcprof report ", ""},
    {"gperftools",
     {".prof"},
     write_gperftools,
     IS_BINARY | HOLDS_ONE_PROCESS,
     "google-pprof --text PROGRAM ",
     ""},
    {"text", {".txt", ".text"}, write_text, SHOWS_DIFF | SHOWS_SPLIT, "less ", ""},
    {"folded",
     {".folded", ".collapsed"},
     write_folded,
     SHOWS_DIFF | SHOWS_SPLIT,
     "flamegraph.pl --countname us ",
     " > flame.svg"},
    {"html", {".html", ".htm"}, write_html, SHOWS_DIFF, "xdg-open ", ""},
    {"trace", {".json"}, write_trace, IS_TIMELINE, "https://ui.perfetto.dev, or speedscope ", ""},
};

const char *output_format_name(size_t index)
{
    return index < G_N_ELEMENTS(formats) ? formats[index].name : NULL;
}

/* "text, folded" for the formats that have all of these traits. */
static char *list_formats(unsigned traits)
{
    GString *names = g_string_new(NULL);
    for (const Format *format = formats; format < formats + G_N_ELEMENTS(formats); format++)
        if ((format->traits & traits) == traits)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
    return g_string_free(names, FALSE);
}

static const Format *format_by_extension(const char *path)
{
    for (const Format *format = formats; format < formats + G_N_ELEMENTS(formats); format++)
        for (const char *const *extension = format->extensions; *extension; extension++)
            if (g_str_has_suffix(path, *extension))
                return format;
    return NULL;
}

/* Whether the name promises a kind of file that pprof is not, and that no format is. */
static bool is_misleading(const char *path)
{
    static const char foreign[] =
        " svg png jpg jpeg gif webp pdf ps dot csv tsv xml yml yaml md jfr speedscope cpuprofile"
        " callgrind flamegraph zip tar xz zst bz2 jar py js rb php sh c cc cpp h go rs java ";
    bool is_zipped = g_str_has_suffix(path, ".gz");
    g_autofree char *plain = g_strndup(path, strlen(path) - (is_zipped ? strlen(".gz") : 0));
    const Format *format = format_by_extension(plain);
    if (format)
        return is_zipped && format != &formats[0];
    const char *dot = strrchr(plain, '.');
    g_autofree char *word = g_strconcat(" ", dot ? dot + 1 : "", " ", NULL);
    return strstr(foreign, word);
}

static const Format *choose_format(const char *path, const char *name, GError **error)
{
    size_t index;
    if (name)
        return value_parse_choice("--format", name, output_format_name, &index, error)
                   ? &formats[index]
                   : NULL;
    g_autofree char *lower = g_strstrip(g_ascii_strdown(path, -1));
    if (!is_misleading(lower))
        return format_by_extension(lower) ?: &formats[0];
    fail_usage(
        error,
        "wcprof writes no file like '%s'. End the name in .html for a flame graph, .prof for "
        "pprof, .txt, .folded or .json for a trace; or give --format",
        path);
    return NULL;
}

const char *output_extension(const char *format)
{
    return (choose_format("", format, NULL) ?: &formats[0])->extensions[0];
}

Output *output_open(const char *path, const char *format, DestinationFlags flags, GError **error)
{
    g_autoptr(Output) output = g_new0(Output, 1);
    output->files = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(output->files, NULL);
    if (!(output->format = choose_format(path, format, error)) ||
        !(output->destination = destination_open(path, flags, error)))
        return NULL;
    if (output->format->traits & IS_BINARY && destination_is_terminal(output->destination)) {
        fail_usage(error,
                   "will not write the binary %s format to a terminal; name a file, or choose "
                   "--format text",
                   output->format->name);
        return NULL;
    }
    if (!output_is_stream(output) && output->format->traits & IS_TIMELINE &&
        !(output->spool = destination_scratch(output->destination, error)))
        return NULL;
    return g_steal_pointer(&output);
}

void output_free(Output *output)
{
    g_clear_pointer(&output->trace, trace_free);
    g_clear_pointer(&output->spool, fclose);
    g_clear_pointer(&output->destination, destination_free);
    g_ptr_array_unref(output->files);
    g_free(output);
}

bool output_is_stream(const Output *output)
{
    return destination_stream(output->destination);
}

bool output_shows_history(const Output *output)
{
    return output->format->write == write_html;
}

Destination *output_destination(const Output *output)
{
    return output->destination;
}

void output_start_over(Output *output)
{
    if (!output->spool)
        return;
    trace_restart(output->trace);
    rewind(output->spool);
    G_GNUC_UNUSED int failed = ftruncate(fileno(output->spool), 0);
}

bool output_move_to_safety(Output *output, const char *name)
{
    if (output->format->traits & IS_TIMELINE && !output->spool)
        return false;
    g_autofree char *file = g_strconcat(name, output->format->extensions[0], NULL);
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), file, NULL);
    Destination *safe = destination_open(path, DESTINATION_IS_NEW | DESTINATION_IS_PRIVATE, NULL);
    if (!safe)
        return false;
    destination_free(output->destination);
    output->destination = safe;
    return true;
}

const SpanSink *output_sink(Output *output, const Filter *filter)
{
    if (!(output->format->traits & IS_TIMELINE))
        return NULL;
    if (!output->trace)
        output->trace = trace_new(output->spool ?: destination_stream(output->destination), filter);
    return trace_sink(output->trace);
}

static bool check_trait(const Output *output, Traits trait, const char *option, GError **error)
{
    if (output->format->traits & trait)
        return true;
    g_autofree char *names = list_formats(trait);
    return fail_usage(error, "the %s format cannot show %s; choose among %s", output->format->name,
                      option, names);
}

bool output_check_view(const Output *output, bool diff, Split split, GError **error)
{
    if (output->format->traits & IS_TIMELINE && !output->trace)
        return fail_usage(error, "a timeline needs the order of the samples, which a profile does "
                                 "not keep; write it while recording, with -o NAME.json");
    return (!diff || check_trait(output, SHOWS_DIFF, "--diff", error)) &&
           (!split || check_trait(output, SHOWS_SPLIT, "--by", error));
}

static bool write_file(Destination *destination, const Content *content, GError **error)
{
    Output *output = content->output;
    if (!destination_write(destination, output->format->write, content, error))
        return false;
    g_ptr_array_insert(output->files, (int)output->files->len - 1,
                       g_strdup(destination_path(destination)));
    return true;
}

/* Unknown processes come last. */
static int by_pid(const void *left, const void *right)
{
    unsigned a = (*(Group *const *)left)->heaviest->labels.pid - 1U;
    unsigned b = (*(Group *const *)right)->heaviest->labels.pid - 1U;
    return (a > b) - (a < b);
}

/* As in gperftools itself, the first process gets the name and the others NAME_PID. */
static bool write_each_process(Content content, GError **error)
{
    const Output *output = content.output;
    g_autoptr(GPtrArray) processes = samples_group(content.samples, key_process);
    g_ptr_array_sort(processes, by_pid);
    content.samples = ((Group *)processes->pdata[0])->samples;
    if (!write_file(output->destination, &content, error))
        return false;
    if (processes->len > 1 && destination_stream(output->destination))
        return fail(error,
                    "the %s format holds one process, so %u were left out; name a file "
                    "to get one for each",
                    output->format->name, processes->len - 1);
    for (guint i = 1; i < processes->len; i++) {
        const Group *process = processes->pdata[i];
        g_autofree char *suffix = g_strdup_printf("_%d", process->heaviest->labels.pid);
        g_autoptr(Destination) destination =
            destination_open_beside(output->destination, suffix, error);
        content.samples = process->samples;
        if (!destination || !write_file(destination, &content, error))
            return false;
    }
    return true;
}

bool output_write_view(Output *output, const View *view, GError **error)
{
    g_ptr_array_remove_range(output->files, 0, output->files->len - 1);
    if (!output_check_view(output, view->base, view->split, error))
        return false;
    Content content = {output, view, view->profile->samples};
    if (output->format->traits & HOLDS_ONE_PROCESS && content.samples->len)
        return write_each_process(content, error);
    return write_file(output->destination, &content, error);
}

bool output_write(Output *output, const Profile *profile, GError **error)
{
    return output_write_view(output, &(View){.profile = profile}, error);
}

const char *const *output_files(const Output *output)
{
    return (const char *const *)output->files->pdata;
}

char *output_viewing_hint(const Output *output)
{
    if (destination_stream(output->destination))
        return NULL;
    const char *plain = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+.,/:@";
    const char *given = destination_path(output->destination);
    g_autofree char *path = g_strconcat(given[0] == '-' ? "./" : "", given, NULL);
    g_autofree char *word = path[strspn(path, plain)] ? g_shell_quote(path) : g_strdup(path);
    g_autofree char *hint =
        g_strconcat(output->format->before_path, word, output->format->after_path, NULL);
    return text_printable(hint);
}
