#include "output/output.h"

#include "base/error.h"
#include "output/destination.h"
#include "output/pprof.h"

struct Output {
    Destination *destination;
    char *files[2];
};

Output *output_open(const char *path, const char *format, GError **error)
{
    if (format && g_ascii_strcasecmp(format, "pprof")) {
        fail_usage(error, "unknown format '%s'", format);
        return NULL;
    }
    Destination *destination = destination_open(path, error);
    if (!destination)
        return NULL;
    Output *output = g_new0(Output, 1);
    output->destination = destination;
    output->files[0] = g_strdup(path);
    return output;
}

void output_free(Output *output)
{
    destination_free(output->destination);
    g_free(output->files[0]);
    g_free(output);
}

const SpanSink *output_sink(G_GNUC_UNUSED Output *output)
{
    return NULL;
}

static bool write_pprof(const void *profile, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GBytes) bytes = pprof_encode(profile);
    fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), out);
    return true;
}

bool output_write(Output *output, const Profile *profile, GError **error)
{
    return destination_write(output->destination, write_pprof, profile, error);
}

const char *const *output_files(const Output *output)
{
    return (const char *const *)output->files;
}

char *output_viewing_hint(const Output *output)
{
    return g_strconcat("wcprof report ", output->files[0], NULL);
}
