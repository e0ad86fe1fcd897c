/* A pprof or gperftools profile, not compressed: it is refused, or every format can be written from
 * it. */
#include "fuzz.h"

#include "analysis/diff.h"
#include "formats/folded.h"
#include "formats/gperftools.h"
#include "formats/html.h"
#include "formats/pprof.h"
#include "formats/read.h"
#include "report/text.h"

#include <stdlib.h>

static void write_formats(const Profile *profile, const Profile *base)
{
    FILE *out = fopen("/dev/null", "we");
    for (Split split = SPLIT_NONE; split < SPLIT_COUNT; split++) {
        text_write(&(View){profile, NULL, split}, out);
        folded_write(&(View){profile, base, split}, out);
    }
    text_write(&(View){profile, base, SPLIT_NONE}, out);
    gperftools_write(profile, profile->samples, out);
    html_write(profile, base, out);
    g_bytes_unref(pprof_encode(profile));
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Profile) once = profile_new(), twice = profile_new();
    if (!profile_decode(once, data, size, NULL, NULL))
        return 0;
    if (!profile_decode(twice, data, size, NULL, NULL))
        abort();
    bool merged = profile_decode(twice, data, size, NULL, NULL);
    write_formats(once, merged && diff_prepare_base(twice, once, SCALE_AUTO, NULL) ? twice : NULL);
    return 0;
}
