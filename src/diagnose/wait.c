#include "diagnose/wait.h"

#include "base/text.h"

enum {
    MOST_PARTIES_NAMED = 3
};

void wait_clear(Wait *wait)
{
    g_free(wait->object);
    g_free(wait->filesystem);
    g_free(wait->remark);
    g_clear_pointer(&wait->parties, g_array_unref);
    g_clear_pointer(&wait->polled, g_array_unref);
    g_clear_pointer(&wait->polled_fds, g_array_unref);
    *wait = (Wait){0};
}

const char *wait_kind_name(WaitKind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_NONE] = "none",           [WAIT_OTHER] = "other",
        [WAIT_FILE] = "file",           [WAIT_PAGE_FAULT] = "page_fault",
        [WAIT_PIPE] = "pipe",           [WAIT_SOCKET] = "socket",
        [WAIT_POLL] = "poll",           [WAIT_MUTEX] = "mutex",
        [WAIT_RWLOCK] = "rwlock",       [WAIT_LOCK] = "lock",
        [WAIT_CONDITION] = "condition", [WAIT_SEMAPHORE] = "semaphore",
        [WAIT_FUTEX] = "futex",         [WAIT_JOIN] = "join",
        [WAIT_FILE_LOCK] = "file_lock", [WAIT_CHILD] = "child",
        [WAIT_SLEEP] = "sleep",         [WAIT_SIGNAL] = "signal",
        [WAIT_STOPPED] = "stopped",     [WAIT_FROZEN] = "frozen",
        [WAIT_PAUSE] = "pause",         [WAIT_TERMINAL] = "terminal",
    };
    return names[kind];
}

void wait_set_object(Wait *wait, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *bytes = g_strdup_vprintf(format, args);
    va_end(args);
    g_free(wait->object);
    wait->object = text_printable(bytes);
}

size_t wait_party_count(const Wait *wait)
{
    return wait->parties ? wait->parties->len : 0;
}

const Party *wait_party(const Wait *wait, size_t index)
{
    return &g_array_index(wait->parties, Party, index);
}

size_t wait_polled_count(const Wait *wait)
{
    return wait->polled_fds ? wait->polled_fds->len : 0;
}

bool wait_kind_is_lock(WaitKind kind)
{
    return kind == WAIT_MUTEX || kind == WAIT_RWLOCK || kind == WAIT_LOCK;
}

void wait_forget_parties(Wait *wait)
{
    g_clear_pointer(&wait->parties, g_array_unref);
    wait->conclusive = false;
    wait->dead_owner = 0;
    wait->on_own_process = wait->across_fork = false;
}

static void append_word(GString *text, const char *word)
{
    if (word)
        g_string_append_printf(text, "%s%s", text->len ? " " : "", word);
}

static void append_parties(GString *text, const Wait *wait, pid_t self)
{
    size_t count = wait_party_count(wait);
    if (wait->relation && (count || (wait->dead_owner && !wait->across_fork)))
        g_string_append_printf(text, ", %s", wait->relation);
    if (wait->dead_owner == UNKNOWN_THREAD)
        g_string_append(text, " a thread that has exited");
    else if (wait->dead_owner && !wait->across_fork)
        g_string_append_printf(text, " thread %d, which has exited", wait->dead_owner);
    for (size_t i = 0; i < MIN(count, MOST_PARTIES_NAMED); i++) {
        const Party *party = wait_party(wait, i);
        if (i)
            g_string_append(text, i + 1 < count ? "," : wait->relation ? " and" : " or");
        if (self && party->tid == self)
            g_string_append(text, " itself");
        else
            g_string_append_printf(text, " %s (%d)", party->name, party->tid ?: party->pid);
    }
    if (count > MOST_PARTIES_NAMED)
        g_string_append_printf(text, " and %zu more", count - MOST_PARTIES_NAMED);
}

static char *finish_text(GString *text, const Wait *wait, pid_t self)
{
    append_word(text, wait->noun);
    append_word(text, wait->object);
    if (wait->filesystem)
        g_string_append_printf(text, " (%s)", wait->filesystem);
    append_parties(text, wait, self);
    if (wait->remark)
        g_string_append_printf(text, ", %s", wait->remark);
    if (wait->timeout == TIMEOUT_SET && wait->kind != WAIT_SLEEP)
        g_string_append(text, ", with a timeout");
    return g_string_free(text, FALSE);
}

char *wait_text(const Wait *wait, pid_t tid)
{
    GString *text = g_string_new(wait->verb);
    if (g_str_has_prefix(wait->verb, "are "))
        g_string_replace(text, "are", "is", 1);
    else
        g_string_insert_c(text, strcspn(wait->verb, " "), 's');
    return finish_text(text, wait, tid);
}

char *wait_object_text(const Wait *wait)
{
    return finish_text(g_string_new(NULL), wait, 0);
}

char *wait_plural_text(const Wait *wait)
{
    GString *text = g_string_new(wait->verb);
    append_word(text, wait->named ? NULL : wait->noun);
    append_word(text, wait->object);
    if (!wait->relation)
        append_parties(text, wait, 0);
    return g_string_free(text, FALSE);
}

char *descriptor_class(const char *link)
{
    if (g_str_has_prefix(link, "anon_inode:"))
        link += strlen("anon_inode:");
    link += link[0] == '[';
    return g_strndup(link, strcspn(link, ":]"));
}
