#include "report/phrases.h"

#include "analysis/callers.h"
#include "analysis/place.h"

#include <string.h>

enum {
    NAME_WIDTH = 60,
    CALLER_WIDTH = 32,
    MOST_CALLERS = 3,
    NOTABLE_PERCENT = 10, /* of a function's time, for a mode to be named */
};

#define NO_STATE "state unknown"

ShortText phrase_percent(int64_t part, int64_t whole)
{
    double percent = percent_of(part, whole);
    if (part > 0 && percent < 0.05)
        return (ShortText){"<0.1%"};
    bool nearly_all = part < whole && percent >= 99.5;
    ShortText result;
    g_snprintf(result.text, sizeof result.text, "%.*f%%", percent < 9.95 || nearly_all,
               nearly_all ? MIN(percent, 99.9) : percent);
    return result;
}

int phrase_count_lines(const char *text)
{
    int count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

char *phrase_shortened(const char *text, long width)
{
    long length = g_utf8_strlen(text, -1), tail = width / 3;
    if (length <= width)
        return g_strdup(text);
    g_autofree char *head = g_utf8_substring(text, 0, width - tail - (long)strlen("..."));
    return g_strconcat(head, "...", g_utf8_offset_to_pointer(text, length - tail), NULL);
}

ShortText phrase_time(int64_t ns)
{
    return ns ? text_duration(ns) : (ShortText){"0"};
}

static char *phrase_modes(const int64_t mode_ns[MODE_COUNT], int64_t wall_ns, double least_percent)
{
    GString *text = g_string_new(NULL);
    for (RunMode mode = MODE_KERNEL; mode < MODE_COUNT; mode++)
        if (mode_ns[mode] && percent_of(mode_ns[mode], wall_ns) >= least_percent)
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                                   phrase_percent(mode_ns[mode], wall_ns).text, mode_name(mode));
    return g_string_free(text, FALSE);
}

char *phrase_function_modes(const FunctionTime *time, bool of_total)
{
    g_autofree char *modes =
        of_total ? phrase_modes(time->total_mode_ns, time->total_ns, NOTABLE_PERCENT)
                 : phrase_modes(time->self_mode_ns, time->self_ns, NOTABLE_PERCENT);
    return *modes ? g_strdup_printf(" (%s)", modes) : g_strdup("");
}

char *phrase_states(const Group *group)
{
    g_autofree char *modes = phrase_modes(group->mode_ns, group->wall_ns, 1);
    GString *text = g_string_new(NULL);
    for (ThreadState state = 0; state < STATE_COUNT; state++) {
        if (group->state_ns[state])
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                                   phrase_percent(group->state_ns[state], group->wall_ns).text,
                                   state_name(state));
        if (state == STATE_RUNNING && *modes)
            g_string_append_printf(text, " (%s)", modes);
    }
    if (!text->len)
        g_string_append(text, NO_STATE);
    return g_string_free(text, FALSE);
}

char *phrase_state(const Labels *labels)
{
    if (labels->stateless)
        return g_strdup(NO_STATE);
    if (labels_wait_for_cpu(labels))
        return g_strdup(labels->mode == MODE_QUEUED ? "queued for a CPU"
                                                    : "throttled by its quota");
    if (labels->mode == MODE_KERNEL)
        return *labels->syscall ? g_strdup_printf("running in %s (kernel)", labels->syscall)
                                : g_strdup("running in the kernel");
    return g_strconcat(state_name(labels->state), *labels->syscall ? " in " : "", labels->syscall,
                       NULL);
}

bool names_a_wait(const Labels *labels)
{
    return *labels->wait && !g_str_has_prefix(labels->syscall, "epoll");
}

static const char *verb_of(const char *syscall)
{
    static const struct {
        const char *syscall_prefix, *verb;
    } verbs[] = {
        {"read", "reading from"},     {"pread", "reading from"},    {"recv", "reading from"},
        {"getdents", "reading from"}, {"write", "writing to"},      {"pwrite", "writing to"},
        {"send", "writing to"},       {"connect", "connecting to"}, {"accept", "accepting"},
        {"fsync", "syncing"},         {"fdatasync", "syncing"},     {"flock", "locking"},
        {"", "waiting for"},
    };
    size_t i = 0;
    while (!g_str_has_prefix(syscall, verbs[i].syscall_prefix))
        i++;
    return verbs[i].verb;
}

char *phrase_wait(const Labels *labels)
{
    return names_a_wait(labels) ? g_strconcat(verb_of(labels->syscall), " ", labels->wait, NULL)
                                : phrase_state(labels);
}

GroupKey key_wait(const Sample *sample)
{
    const Labels *labels = &sample->labels;
    return names_a_wait(labels)
               ? GROUP_KEY(0, 0, g_intern_static_string(verb_of(labels->syscall)), labels->wait)
               : GROUP_KEY(labels->state, labels->syscall, labels->stateless,
                           MAX(labels->mode, MODE_USER));
}

char *phrase_split(const Labels *labels, Split split)
{
    if (split == SPLIT_THREAD)
        return g_strdup_printf("%s (thread %d)", labels->thread, labels->tid);
    if (split == SPLIT_PROCESS)
        return g_strdup_printf("%s (process %d)", labels->process, labels->pid);
    if (split == SPLIT_WAIT)
        return phrase_wait(labels);
    if (split == SPLIT_HOLDER)
        return *labels->holder ? g_strconcat("held by ", labels->holder, NULL)
                               : g_strdup("no holder");
    if (split == SPLIT_MODE && labels->mode)
        return g_strdup(mode_name(labels->mode));
    return g_strdup(labels->stateless ? NO_STATE : state_name(labels->state));
}

char *phrase_function(const Function *function, int line)
{
    g_autofree char *name = phrase_shortened(function->name, NAME_WIDTH);
    if (!*function->file)
        return g_steal_pointer(&name);
    g_autofree char *file = g_path_get_basename(function->file);
    return line ? g_strdup_printf("%s (%s:%d)", name, file, line)
                : g_strdup_printf("%s (%s)", name, file);
}

char *phrase_place(const Stack *stack, unsigned frames)
{
    const Line *place = stack_place(stack);
    g_autoptr(GPtrArray) own = stack_own_functions(stack);
    const Function **functions = (const Function **)own->pdata;
    /* An address tells nothing until a name follows. */
    while (frames < own->len && functions[frames - 1]->unnamed)
        frames++;
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (guint i = 1; i < MIN(frames, own->len); i++)
        if ((!functions[i]->unnamed || i + 1 == frames) &&
            functions[i]->name != functions[i - 1]->name)
            g_ptr_array_add(callers, (char *)functions[i]->name);

    g_autofree char *name = phrase_function(place->function, place->line);
    GString *text = g_string_new(name);
    for (guint i = 0; i < callers->len; i++) {
        g_autofree char *caller = phrase_shortened(callers->pdata[i], CALLER_WIDTH);
        if (i + 1 < MOST_CALLERS || i + 1 == callers->len)
            g_string_append_printf(text, " < %s", caller);
        else if (i + 1 == MOST_CALLERS)
            g_string_append(text, " < ...");
    }
    return g_string_free(text, FALSE);
}

char *phrase_comparison(const Profile *profile, const Profile *base)
{
    const RecordingFacts *before = &base->facts, *now = &profile->facts;
    if (!before->duration_ns || !now->duration_ns)
        return g_strdup("Times are compared as they are.");
    bool are_runs = before->whole_runs && now->whole_runs;
    g_autofree char *how = base->scale == 1
                               ? g_strdup("Times are compared as they are.")
                               : g_strdup_printf("Its times are multiplied by %.3g to match; "
                                                 "--scale none compares them as they are.",
                                                 base->scale);
    return g_strdup_printf("The base %s %s, and this %s %s. %s", are_runs ? "ran for" : "covers",
                           text_duration(before->duration_ns).text,
                           are_runs ? "run for" : "profile", text_duration(now->duration_ns).text,
                           how);
}

char *phrase_filter(const Profile *profile)
{
    int64_t kept_ns = samples_wall_ns(profile->samples);
    int64_t all_ns = kept_ns + profile->facts.left_out_ns;
    return g_strdup_printf("%s keeps %s of the time (%s of %s). Shares are of that part.",
                           profile->filter, phrase_percent(kept_ns, all_ns).text,
                           phrase_time(kept_ns).text, phrase_time(all_ns).text);
}

char *phrase_thread_set(const ThreadSet *set)
{
    pid_t tid = set->time->heaviest->labels.tid;
    if (set->threads > 1)
        return g_strdup_printf("%s (%u threads)", set->name, set->threads);
    return tid ? g_strdup_printf("%s (thread %d)", set->name, tid) : g_strdup(set->name);
}
