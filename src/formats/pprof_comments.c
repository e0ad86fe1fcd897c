#include "formats/pprof_comments.h"

#include "analysis/ranking.h"
#include "base/error.h"

#include <inttypes.h>
#include <string.h>

/* Raised only when an older wcprof would misread the file; new keys and labels need no change. */
enum {
    FORMAT_VERSION = 1
};

/* Merged files can each have a filter; past this length no more are listed. */
enum {
    LONGEST_FILTER = 1000
};

#define FORMAT_KEY "wcprof format: "
#define COMMAND_KEY "command: "
#define METHOD_KEY "method: "
#define FILTER_KEY "filter: "
#define PROCESS_KEY "#process: " /* pprof shows no comment that starts so */
#define NOTE_KEY "note: "

static const struct {
    const char *key;
    size_t offset;
} counters[] = {
    {"ticks due: ", offsetof(RecordingFacts, ticks_due)},
    {"ticks taken: ", offsetof(RecordingFacts, ticks_taken)},
    {"ticks late: ", offsetof(RecordingFacts, ticks_late)},
    {"cpu wait ns: ", offsetof(RecordingFacts, cpu_wait_ns)},
    {"calls cut: ", offsetof(RecordingFacts, calls_cut)},
    {"left out ns: ", offsetof(RecordingFacts, left_out_ns)},
    {"stalls: ", offsetof(RecordingFacts, stalls)},
    {"whole runs: ", offsetof(RecordingFacts, whole_runs)},
};

GPtrArray *pprof_comments(const Profile *profile)
{
    GPtrArray *comments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(comments, g_strdup("wcprof version: " WCPROF_VERSION));
    g_ptr_array_add(comments, g_strdup_printf(FORMAT_KEY "%d", FORMAT_VERSION));
    if (*profile->command)
        g_ptr_array_add(comments, g_strconcat(COMMAND_KEY, profile->command, NULL));
    if (*profile->method)
        g_ptr_array_add(comments, g_strconcat(METHOD_KEY, profile->method, NULL));
    if (*profile->filter)
        g_ptr_array_add(comments, g_strconcat(FILTER_KEY, profile->filter, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        int64_t value = G_STRUCT_MEMBER(int64_t, &profile->facts, counters[i].offset);
        g_ptr_array_add(comments, g_strdup_printf("%s%" PRId64, counters[i].key, value));
    }
    double truncated = percent_of(samples_marked_ns(profile->samples, FRAME_TRUNCATED),
                                  samples_wall_ns(profile->samples));
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.2f", truncated);
    g_ptr_array_add(comments, g_strdup_printf("stacks truncated: %s%%", number));
    for (guint i = 0; i < profile->notes->len; i++)
        g_ptr_array_add(comments, g_strconcat(NOTE_KEY, profile->notes->pdata[i], NULL));
    for (guint i = 0; i < profile->lifetimes->len; i++) {
        const Lifetime *life = &g_array_index(profile->lifetimes, Lifetime, i);
        g_ptr_array_add(comments,
                        g_strdup_printf(PROCESS_KEY "%d %" PRId64 " %" PRId64 " %s", life->pid,
                                        life->start_ns, life->wall_ns, life->name));
    }
    return comments;
}

static const char *value_of(const char *comment, const char *key)
{
    return g_str_has_prefix(comment, key) ? comment + strlen(key) : NULL;
}

static void parse_lifetime(Profile *profile, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 4);
    int64_t pid, start_ns, wall_ns;
    if (g_strv_length(words) == 4 &&
        g_ascii_string_to_signed(words[0], 10, 0, INT_MAX, &pid, NULL) &&
        g_ascii_string_to_signed(words[1], 10, 0, INT64_MAX / 2, &start_ns, NULL) &&
        g_ascii_string_to_signed(words[2], 10, 0, INT64_MAX / 2, &wall_ns, NULL))
        profile_add_lifetime(profile, (Lifetime){(pid_t)pid, words[3], start_ns, wall_ns});
}

bool pprof_comment_parse(Profile *profile, const char *comment, GError **error)
{
    const char *value;
    if ((value = value_of(comment, FORMAT_KEY)) &&
        g_ascii_strtoll(value, NULL, 10) > FORMAT_VERSION)
        return fail(error, "it is in the format of a later wcprof; upgrade to read it");
    if ((value = value_of(comment, COMMAND_KEY)) && !*profile->command)
        profile->command = profile_string(profile, value);
    if ((value = value_of(comment, METHOD_KEY)) && !*profile->method)
        profile->method = profile_string(profile, value);
    if ((value = value_of(comment, FILTER_KEY)) && strlen(profile->filter) < LONGEST_FILTER)
        profile_add_filter(profile, value);
    if ((value = value_of(comment, PROCESS_KEY)))
        parse_lifetime(profile, value);
    if ((value = value_of(comment, NOTE_KEY)))
        profile_add_note(profile, value);
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        int64_t *counter = G_STRUCT_MEMBER_P(&profile->facts, counters[i].offset), number;
        if ((value = value_of(comment, counters[i].key)) &&
            g_ascii_string_to_signed(value, 10, 0, INT64_MAX / 2 - *counter, &number, NULL))
            *counter += number;
    }
    return true;
}
