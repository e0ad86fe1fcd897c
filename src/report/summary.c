#include "report/summary.h"

#include "analysis/ranking.h"
#include "base/clock.h"
#include "report/caveats.h"
#include "report/findings.h"
#include "report/phrases.h"
#include "report/thread_rows.h"

enum {
    SCREEN_LINES = 21, /* of 24, which leaves room for the closing lines and the prompt */
    LEAST_THREAD_LINES = 8,
    COMMAND_WIDTH = 50,
    LISTED_HOLDERS = 2,
    LISTED_STALLS = 3,
};

static unsigned count_threads(const Profile *profile)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->samples->len; i++) {
        const Sample *sample = profile->samples->pdata[i];
        if (sample->labels.tid)
            g_hash_table_add(ids, GINT_TO_POINTER(sample->labels.tid));
    }
    return g_hash_table_size(ids);
}

static void append_title(GString *text, const Profile *profile)
{
    const RecordingFacts *facts = &profile->facts;
    g_autofree char *command = phrase_shortened(profile->command, COMMAND_WIDTH);
    g_string_append_printf(text, "Profile%s%s", *command ? " of " : "", command);
    if (facts->duration_ns)
        g_string_append_printf(text, ": %s", text_duration(facts->duration_ns).text);
    if (facts->period_ns)
        g_string_append_printf(text, " at %.0f Hz", (double)NS_PER_S / (double)facts->period_ns);
    unsigned threads = count_threads(profile);
    if (threads)
        g_string_append_printf(text, ", %u thread%s", threads, threads == 1 ? "" : "s");
    g_string_append_c(text, '\n');
    if (facts->left_out_ns) {
        g_autofree char *filter = phrase_filter(profile);
        g_string_append_printf(text, "%s\n", filter);
    }
}

static void append_share(GString *text, const char *name, int64_t ns, int64_t whole_ns)
{
    if (ns)
        g_string_append_printf(text, "%s %s %s (%s)", g_str_has_suffix(text->str, ":") ? "" : ",",
                               name, phrase_percent(ns, whole_ns).text, text_duration(ns).text);
}

static void append_states(GString *text, const Profile *profile)
{
    Group all = samples_times(profile->samples);
    int64_t stateless_ns = all.wall_ns, running_ns = all.state_ns[STATE_RUNNING];
    g_string_append(text, "Time by state:");
    for (ThreadState state = 0; state < STATE_COUNT; state++) {
        append_share(text, state_name(state), all.state_ns[state], all.wall_ns);
        stateless_ns -= all.state_ns[state];
    }
    append_share(text, "not recorded", stateless_ns, all.wall_ns);

    int64_t cpu_wait_ns = MIN(profile->facts.cpu_wait_ns, running_ns);
    if (all.mode_ns[MODE_UNKNOWN] < running_ns) {
        g_string_append(text, "\nRunning time:");
        for (RunMode mode = 0; mode < MODE_COUNT; mode++)
            append_share(text, mode ? mode_name(mode) : "on a CPU", all.mode_ns[mode], running_ns);
    } else if (cpu_wait_ns > 0) {
        g_string_append_printf(text, "\nWaiting for a CPU: %s of the running time (%s)",
                               phrase_percent(cpu_wait_ns, running_ns).text,
                               text_duration(cpu_wait_ns).text);
    }
    g_string_append(text, "\n\n");
}

void summary_print(const Profile *profile, FILE *out)
{
    g_autoptr(GString) head = g_string_new(NULL), tail = g_string_new(NULL);
    append_title(head, profile);
    findings_holders(profile, LISTED_HOLDERS, tail);
    findings_stalls(profile, LISTED_STALLS, tail);
    g_autoptr(GPtrArray) caveats = profile_caveats(profile);
    for (guint i = 0; i < caveats->len; i++)
        g_string_append_printf(tail, "%s\n", (char *)caveats->pdata[i]);
    if (tail->len)
        g_string_prepend_c(tail, '\n');

    if (samples_wall_ns(profile->samples)) {
        append_states(head, profile);
        fputs(head->str, out);
        int lines = SCREEN_LINES - phrase_count_lines(head->str) - phrase_count_lines(tail->str);
        thread_rows_print(profile, MAX(lines, LEAST_THREAD_LINES), out);
    } else {
        fprintf(out, "%sIt holds no samples.\n", head->str);
    }
    fputs(tail->str, out);
}
