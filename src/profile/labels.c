#include "profile/labels.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/values.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool matches_thread(const char *glob, const Labels *labels)
{
    char *end;
    long id = strtol(glob, &end, 10);
    /* The plain comparison serves a name with brackets in it. */
    return (!*end && id == labels->tid) || !strcmp(glob, labels->thread) ||
           !fnmatch(glob, labels->thread, FNM_CASEFOLD);
}

bool filter_accepts(const Filter *filter, const Labels *labels)
{
    if (filter->outer && !filter_accepts(filter->outer, labels))
        return false;
    bool in_state = (filter->states >> labels->state & 1) || (filter->modes >> labels->mode & 1);
    if ((filter->states || filter->modes) && (!in_state || labels->stateless))
        return false;
    for (char **glob = filter->thread_globs; glob && *glob; glob++)
        if (matches_thread(*glob, labels))
            return true;
    return !filter->thread_globs;
}

bool filter_add_states(Filter *filter, const char *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(list, ", ", -1);
    unsigned states = 0, modes = 0;
    for (char **word = words; *word; word++) {
        ThreadState state;
        RunMode mode;
        if (state_parse(*word, &state)) {
            states |= 1U << state;
        } else if (mode_parse(*word, &mode)) {
            modes |= 1U << mode;
        } else if (**word) {
            states = modes = 0;
            break;
        }
    }
    if (!states && !modes) {
        g_autofree char *choices = value_list_choices(state_or_mode_name);
        return fail_usage(error, "'%s' is not a list of states; choose among %s", list, choices);
    }
    filter->states |= states;
    filter->modes |= modes;
    return true;
}

void filter_add_thread(Filter *filter, const char *glob)
{
    text_list_append(&filter->thread_globs, glob);
}

char *filter_describe(const Filter *filter)
{
    g_autofree char *outer = filter->outer ? filter_describe(filter->outer) : NULL;
    GString *text = g_string_new(outer);
    for (char **glob = filter->thread_globs; glob && *glob; glob++)
        g_string_append_printf(text, " --thread %s", *glob);
    unsigned listed = 0;
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        if (filter->states >> state & 1)
            g_string_append_printf(text, listed++ ? ",%s" : " --state %s", state_name(state));
    for (RunMode mode = 0; mode < MODE_COUNT; mode++)
        if (filter->modes >> mode & 1)
            g_string_append_printf(text, listed++ ? ",%s" : " --state %s", mode_name(mode));
    if (filter->slower_than_ns)
        g_string_append_printf(text, " --slower-than %s",
                               text_duration(filter->slower_than_ns).text);
    if (filter->focus)
        g_string_append_printf(text, " --focus %s", filter->focus);
    if (filter->ignore)
        g_string_append_printf(text, " --ignore %s", filter->ignore);
    return g_strchug(g_string_free(text, FALSE));
}

void filter_clear(Filter *filter)
{
    g_strfreev(filter->thread_globs);
    *filter = (Filter){0};
}

unsigned labels_hash(const Labels *labels)
{
    const uintptr_t words[] = {
        labels->state * MODE_COUNT + labels->mode,
        (uintptr_t)labels->tid,
        (uintptr_t)labels->pid,
        (uintptr_t)labels->process,
        (uintptr_t)labels->thread,
        (uintptr_t)labels->syscall,
        (uintptr_t)labels->wait,
        (uintptr_t)labels->holder_stack,
    };
    return hash_words(0, words, G_N_ELEMENTS(words));
}

bool labels_identical(const Labels *a, const Labels *b)
{
    return a->state == b->state && a->mode == b->mode && a->stateless == b->stateless &&
           a->pid == b->pid && a->tid == b->tid && a->process == b->process &&
           a->thread == b->thread && a->syscall == b->syscall && a->wait == b->wait &&
           a->holder == b->holder && a->holder_stack == b->holder_stack;
}

static void acquire(char *text)
{
    g_ref_string_acquire(text);
}

static void for_each_counted(const Labels *labels, void (*count)(char *text))
{
    const char *texts[] = {labels->process, labels->thread, labels->wait, labels->holder,
                           labels->holder_stack};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i])
            count((char *)texts[i]);
}

Labels labels_hold(const Labels *labels)
{
    for_each_counted(labels, acquire);
    return *labels;
}

void labels_release(Labels *labels)
{
    for_each_counted(labels, g_ref_string_release);
}

GRefString *labels_intern(const char *bytes)
{
    g_autofree char *text = text_printable(bytes);
    return g_ref_string_new_intern(text);
}
