/* wcprof report: reads saved profiles, and shows or converts them. */
#include "cli/commands.h"

#include "analysis/diff.h"
#include "base/error.h"
#include "formats/pprof.h"
#include "session/output.h"

#include <stdlib.h>
#include <string.h>

static bool parse_split(const char *text, Split *split, GError **error)
{
    static const char *const names[] = {
        [SPLIT_THREAD] = "thread", [SPLIT_STATE] = "state", [SPLIT_WAIT] = "wait"};
    g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
    for (*split = SPLIT_THREAD; *split < G_N_ELEMENTS(names); ++*split)
        if (!strcmp(word, names[*split]))
            return true;
    return fail_usage(error, "cannot split by '%s'; choose among thread, state and wait", text);
}

static bool open_outputs(const Options *options, Split split, GPtrArray *outputs, GError **error)
{
    const char *const standard[] = {"-", NULL};
    const char *const *paths = options->outputs ? (const char *const *)options->outputs : standard;
    for (; *paths; paths++) {
        Output *output = output_open(*paths,
                                     options->format
                                         ?: options->outputs ? NULL
                                                             : "text",
                                     error);
        if (!output)
            return false;
        g_ptr_array_add(outputs, output);
        if (!output_check_view(output, options->diff_base, split, error))
            return false;
    }
    return true;
}

static bool read_profiles(const Options *options, Profile *profile, Profile *base, GError **error)
{
    const Filter *filter = &options->filter;
    for (char **path = options->files; *path; path++)
        if (!pprof_read(profile, *path, filter, error))
            return false;
    if (base && (!pprof_read(base, options->diff_base, filter, error) ||
                 !diff_scale_base(base, profile, error)))
        return false;
    bool empty = !profile->samples->len && !(base && base->samples->len);
    if (empty && (filter->states || filter->thread_globs))
        return fail(error, "no sample matches --thread and --state; a report without them shows "
                           "what there is");
    return true;
}

static bool report(const Options *options, GError **error)
{
    Split split = SPLIT_NONE;
    if (options->split_by && !parse_split(options->split_by, &split, error))
        return false;
    if (split && options->diff_base)
        return fail_usage(error,
                          "a comparison cannot be split; narrow it with --thread or --state");
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    g_autoptr(Profile) profile = profile_new(), base = options->diff_base ? profile_new() : NULL;
    if (!open_outputs(options, split, outputs, error) ||
        !read_profiles(options, profile, base, error))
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
