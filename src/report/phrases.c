#include "report/phrases.h"

#include "analysis/ranking.h"

#include <string.h>

enum {
    NAME_WIDTH = 60
};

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

char *phrase_shortened(const char *text, long width)
{
    long length = g_utf8_strlen(text, -1), tail = width / 3;
    if (length <= width)
        return g_strdup(text);
    g_autofree char *head = g_utf8_substring(text, 0, width - tail - (long)strlen("..."));
    return g_strconcat(head, "...", g_utf8_offset_to_pointer(text, length - tail), NULL);
}

char *phrase_states(const Group *group)
{
    GString *text = g_string_new(NULL);
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        if (group->state_ns[state])
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                                   phrase_percent(group->state_ns[state], group->wall_ns).text,
                                   state_name(state));
    return g_string_free(text, FALSE);
}

char *phrase_state(const Labels *labels)
{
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
               : GROUP_KEY(labels->state, labels->syscall, 0, 0);
}

char *phrase_split(const Labels *labels, Split split)
{
    if (split == SPLIT_THREAD)
        return g_strdup_printf("%s (thread %d)", labels->thread, labels->tid);
    return split == SPLIT_STATE ? g_strdup(state_name(labels->state)) : phrase_wait(labels);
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

char *phrase_thread_set(const ThreadSet *set)
{
    pid_t tid = set->time->heaviest->labels.tid;
    if (set->threads > 1)
        return g_strdup_printf("%s (%u threads)", set->name, set->threads);
    return tid ? g_strdup_printf("%s (thread %d)", set->name, tid) : g_strdup(set->name);
}
