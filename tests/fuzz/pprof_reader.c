/* A pprof message, not compressed: it is refused, or every format can be written from it. */
#include "fuzz.h"

#include "analysis/diff.h"
#include "formats/formats.h"
#include "formats/html.h"
#include "formats/pprof.h"

#include <stdlib.h>

static void write_formats(const Profile *profile, const Profile *base)
{
    FILE *out = fopen("/dev/null", "we");
    for (Split split = SPLIT_NONE; split <= SPLIT_WAIT; split++) {
        text_write(&(View){profile, NULL, split}, out);
        folded_write(&(View){profile, base, split}, out);
    }
    text_write(&(View){profile, base, SPLIT_NONE}, out);
    gperftools_write(profile, profile->samples, out);
    html_write(profile, base, out, NULL);
    g_bytes_unref(pprof_encode(profile));
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Profile) once = profile_new(), twice = profile_new();
    if (!pprof_decode(once, data, size, &(Filter){0}, NULL))
        return 0;
    if (!pprof_decode(twice, data, size, &(Filter){0}, NULL))
        abort();
    bool merged = pprof_decode(twice, data, size, &(Filter){0}, NULL);
    write_formats(once, merged && diff_scale_base(twice, once, NULL) ? twice : NULL);
    return 0;
}
