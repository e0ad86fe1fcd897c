/* wcprof report: reads saved profiles, and shows or converts them. */
#include "cli/commands.h"

#include "analysis/diff.h"
#include "analysis/narrow.h"
#include "base/error.h"
#include "base/values.h"
#include "formats/read.h"
#include "session/output.h"
#include "timeline/late_naming.h"

#include <stdlib.h>

static bool open_outputs(const Options *options, Split split, GPtrArray *outputs, GError **error)
{
    const char *const standard[] = {"-", NULL};
    const char *const *paths = options->outputs ? (const char *const *)options->outputs : standard;
    const char *format = !options->format && !options->outputs ? "text" : options->format;
    for (; *paths; paths++) {
        Output *output = output_open(*paths, format, DESTINATION_REPLACES, error);
        if (!output)
            return false;
        g_ptr_array_add(outputs, output);
        if (!output_check_view(output, options->diff_base, split, error))
            return false;
    }
    return true;
}

static bool read_narrowed(Profile *profile, const char *const *paths, const Options *options,
                          GError **error)
{
    for (; *paths; paths++)
        if (!profile_read(profile, *paths, options->sample_type, error))
            return false;
    SymbolOptions symbols = {options->debug_dirs, options->debuginfod, options->say};
    return profile_name_late(profile, &symbols, error) &&
           profile_narrow(profile, &options->filter, error);
}

static bool read_profiles(const Options *options, Scale scale, Profile *profile, Profile *base,
                          GError **error)
{
    if (!read_narrowed(profile, (const char *const *)options->files, options, error))
        return false;
    if (base && (!read_narrowed(base, (const char *[]){options->diff_base, NULL}, options, error) ||
                 !diff_prepare_base(base, profile, scale, error)))
        return false;
    g_autofree char *filter = filter_describe(&options->filter);
    if (*filter && !profile->samples->len && !(base && base->samples->len))
        return fail(error, "no sample matches %s; a report without that shows what there is",
                    filter);
    return true;
}

static bool report(const Options *options, GError **error)
{
    size_t by = 0, scale = SCALE_AUTO;
    if ((options->split_by &&
         !value_parse_choice("--by", options->split_by, split_name, &by, error)) ||
        (options->scale &&
         !value_parse_choice("--scale", options->scale, scale_name, &scale, error)))
        return false;
    Split split = options->split_by ? SPLIT_THREAD + by : SPLIT_NONE;
    if (options->scale && !options->diff_base)
        return fail_usage(error, "--scale says how to compare, so it needs --diff BASE");
    if (split && options->diff_base)
        return fail_usage(error,
                          "a comparison cannot be split; narrow it with --thread or --state");
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    g_autoptr(Profile) profile = profile_new(), base = options->diff_base ? profile_new() : NULL;
    if (!open_outputs(options, split, outputs, error) ||
        !read_profiles(options, scale, profile, base, error))
        return false;
    for (guint i = 0; i < outputs->len; i++)
        if (!output_write_view(outputs->pdata[i], &(View){profile, base, split}, error))
            return false;
    return true;
}

int command_report(const Options *options, GError **error)
{
    return report(options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
