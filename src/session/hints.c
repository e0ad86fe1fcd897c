#include "session/hints.h"

#include "analysis/grouping.h"
#include "procfs/listing.h"
#include "session/near_names.h"

#include <unistd.h>

enum {
    MOST_NAMES = 10000
};

struct Hints {
    const Options *options;
    Tracker *tracker;
    SpanSink sink;
    GHashTable *thread_names; /* until one has matched; then NULL */
    pid_t parent;             /* one that had children at the start, or 0 */
};

static void on_span(void *context, const Span *span)
{
    Hints *hints = context;
    if (!hints->thread_names)
        return;
    const char *name = span->labels->thread;
    if (filter_accepts(&(Filter){.thread_globs = hints->options->filter.thread_globs},
                       span->labels))
        g_clear_pointer(&hints->thread_names, g_hash_table_unref);
    else if (g_hash_table_size(hints->thread_names) < MOST_NAMES &&
             !g_hash_table_contains(hints->thread_names, name))
        g_hash_table_add(hints->thread_names, g_strdup(name));
}

static bool is_among(const GArray *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->len; i++)
        if (g_array_index(pids, pid_t, i) == pid)
            return true;
    return false;
}

/* Asking every thread of a large process takes long. */
static pid_t find_parent(const Options *options, bool asks_every_thread)
{
    for (size_t i = 0; !options->chose_children && i < options->pids->len; i++) {
        pid_t pid = g_array_index(options->pids, pid_t, i);
        g_autoptr(GArray) children = proc_list_children(pid, asks_every_thread ? 0 : pid);
        for (size_t j = 0; j < children->len; j++) {
            pid_t child = g_array_index(children, pid_t, j);
            if (child != getpid() && !is_among(options->pids, child))
                return pid;
        }
    }
    return 0;
}

Hints *hints_new(const Options *options, Tracker *tracker)
{
    Hints *hints = g_new(Hints, 1);
    *hints = (Hints){options, tracker, .sink = {.on_span = on_span, .context = hints},
                     .parent = find_parent(options, false)};
    if (options->filter.thread_globs)
        hints->thread_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tracker_add_sink(tracker, &hints->sink);
    return hints;
}

void hints_free(Hints *hints)
{
    tracker_remove_sink(hints->tracker, &hints->sink);
    g_clear_pointer(&hints->thread_names, g_hash_table_unref);
    g_free(hints);
}

char *hints_on_threads(const Hints *hints)
{
    if (!hints->thread_names || !g_hash_table_size(hints->thread_names))
        return NULL;
    char **globs = hints->options->filter.thread_globs;
    g_autofree char *wanted = g_strjoinv(" or ", globs);
    g_autofree char *near = near_names(globs[0], hints->thread_names);
    return g_strdup_printf("--thread %s matches no thread. The kernel cuts names at %d characters. "
                           "The nearest: %s",
                           wanted, THREAD_NAME_SIZE - 1, near);
}

char *hints_on_children(const Hints *hints, const Profile *profile)
{
    if (samples_times(profile->samples).state_ns[STATE_RUNNING] >= profile->facts.duration_ns / 2)
        return NULL;
    pid_t parent = hints->parent ?: find_parent(hints->options, true);
    return parent ? g_strdup_printf("Process %d has children, which were not watched. If they do "
                                    "the work, add --children.",
                                    parent)
                  : NULL;
}
