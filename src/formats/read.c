#include "formats/read.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/gperftools.h"
#include "formats/pprof.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    MAX_PROFILE_MB = 256,
    CHUNK_SIZE = 1 << 20,
};

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gzFile, gzclose, NULL)

/* zlib passes on a file that is not compressed as it is. */
static bool read_all(const char *path, GByteArray *bytes, GError **error)
{
    g_auto(gzFile) file = strcmp(path, "-") ? gzopen(path, "re") : gzdopen(dup(STDIN_FILENO), "r");
    if (!file)
        return fail(error, "%s", g_strerror(errno));
    int size, status;
    do {
        guint start = bytes->len;
        if (start > (guint)MAX_PROFILE_MB << 20)
            return fail(error, "it is larger than the limit of %d MB, after decompression",
                        MAX_PROFILE_MB);
        g_byte_array_set_size(bytes, start + CHUNK_SIZE);
        size = gzread(file, bytes->data + start, CHUNK_SIZE);
        g_byte_array_set_size(bytes, start + MAX(size, 0));
    } while (size > 0);
    gzerror(file, &status);
    if (status == Z_ERRNO)
        return fail(error, "%s", g_strerror(errno));
    if (status != Z_OK)
        return fail(error, "it is %s", status == Z_BUF_ERROR ? "truncated" : "damaged");
    return bytes->len || fail(error, "it is empty");
}

/* The text formats that gperftools and Go wrote before pprof's. */
static const char *text_format_of(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *start, *measures;
    } formats[] = {
        {"--- contention", "contention"},
        {"--- mutex", "contention"},
        {"--- heapz", "heap"},
        {"heap profile:", "heap"},
        {"--- threadz", "thread"},
        {"goroutine profile:", "goroutine"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (size >= strlen(formats[i].start) &&
            !memcmp(bytes, formats[i].start, strlen(formats[i].start)))
            return formats[i].measures;
    return NULL;
}

bool profile_decode(Profile *into, const uint8_t *bytes, size_t size, const char *sample_type,
                    GError **error)
{
    const char *measures = text_format_of(bytes, size);
    if (measures)
        return fail(
            error,
            "it is a %s profile in an old text format; convert it with: go tool pprof -proto",
            measures);
    if (!gperftools_has_header(bytes, size))
        return pprof_decode(into, bytes, size, sample_type, error);
    if (sample_type)
        return fail(error, "a gperftools profile has no sample types to choose among");
    return gperftools_decode(into, bytes, size, error);
}

bool profile_read(Profile *into, const char *path, const char *sample_type, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (read_all(path, bytes, error) &&
        profile_decode(into, bytes->data, bytes->len, sample_type, error))
        return true;
    g_autofree char *shown = text_printable(strcmp(path, "-") ? path : "standard input");
    g_prefix_error(error, "cannot read %s: ", shown);
    return false;
}
