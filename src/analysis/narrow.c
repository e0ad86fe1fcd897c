#include "analysis/narrow.h"

#include "analysis/grouping.h"
#include "base/error.h"

enum {
    FOCUSED = 1 << 0,
    IGNORED = 1 << 1,
};

typedef struct {
    const Filter *filter;
    const uint8_t *marks; /* of each function */
} Narrowing;

static bool mark_functions(const Profile *profile, const char *option, const char *pattern,
                           uint8_t mark, uint8_t *marks, GError **error)
{
    if (!pattern)
        return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, &cause);
    if (!regex)
        return fail_usage(error, "%s takes a regular expression: %s", option, cause->message);
    for (guint i = 0; i < profile->functions->len; i++) {
        const Function *function = profile->functions->pdata[i];
        if (g_regex_match(regex, function->name, 0, NULL) ||
            (*function->file && g_regex_match(regex, function->file, 0, NULL)))
            marks[i] |= mark;
    }
    return true;
}

static bool keeps(const void *context, const Stack *stack, const Labels *labels)
{
    const Narrowing *narrowing = context;
    const Filter *filter = narrowing->filter;
    uint8_t marks = filter->focus ? 0 : FOCUSED;
    for (uint32_t i = 0; (filter->focus || filter->ignore) && i < stack->depth; i++)
        for (uint32_t j = 0; j < stack->locations[i]->line_count; j++)
            marks |= narrowing->marks[stack->locations[i]->lines[j].function->index];
    return marks == FOCUSED && filter_accepts(filter, labels);
}

static int64_t running_ns(const Profile *profile)
{
    return samples_times(profile->samples).state_ns[STATE_RUNNING];
}

bool profile_narrow(Profile *profile, const Filter *filter, GError **error)
{
    g_autofree char *options = filter_describe(filter);
    if (!*options)
        return true;
    g_autofree uint8_t *marks = g_malloc0(profile->functions->len + 1);
    if (!mark_functions(profile, "--focus", filter->focus, FOCUSED, marks, error) ||
        !mark_functions(profile, "--ignore", filter->ignore, IGNORED, marks, error))
        return false;
    int64_t all_running_ns = running_ns(profile);
    profile_keep(profile, keeps, &(Narrowing){filter, marks});
    profile_add_filter(profile, options);
    /* This total is for all threads together, so it cannot be narrowed. */
    if (running_ns(profile) != all_running_ns)
        profile->facts.cpu_wait_ns = 0;
    return true;
}
