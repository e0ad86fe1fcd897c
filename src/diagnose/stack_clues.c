#include "diagnose/stack_clues.h"

enum {
    CLUE_DEPTH = 4
};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static const char *file_name_of(const Site *site)
{
    const CodeRange *range = site_range(site);
    const char *path = range && range->module ? module_path(range->module) : "";
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_in_libc(const Site *site)
{
    static const char *const names[] = {"libc.so", "libc-2.", "libpthread", "ld-musl", NULL};
    return has_any_prefix(file_name_of(site), names);
}

Caller stack_caller(const CallPath *path)
{
    static const char *const libc_functions[] = {"__", "pthread_", NULL};
    if (!path || !path->depth)
        return CALLER_PROGRAM;
    SourceFrames leaf = call_path_frames(path, 0);
    const char *function = leaf.frames[leaf.count - 1].name;
    if (is_in_libc(path->sites[0]))
        return g_str_equal(function, "syscall") ? CALLER_PROGRAM : CALLER_LIBC;
    for (size_t i = 1; i < path->depth; i++)
        if (is_in_libc(path->sites[i]))
            return CALLER_PROGRAM;
    if (!leaf.named)
        return CALLER_UNKNOWN;
    return has_any_prefix(function, libc_functions) ? CALLER_LIBC : CALLER_PROGRAM;
}

static WaitKind kind_of_function(const char *name)
{
    static const struct {
        const char *part;
        WaitKind kind;
    } clues[] = {
        {"cond_wait", WAIT_CONDITION},      {"cond_timedwait", WAIT_CONDITION},
        {"cond_clockwait", WAIT_CONDITION}, {"Condvar", WAIT_CONDITION},
        {"sem_wait", WAIT_SEMAPHORE},       {"sem_timedwait", WAIT_SEMAPHORE},
        {"sem_clockwait", WAIT_SEMAPHORE},  {"pthread_join", WAIT_JOIN},
        {"pthread_timedjoin", WAIT_JOIN},   {"pthread_clockjoin", WAIT_JOIN},
        {"pthread_rwlock_", WAIT_RWLOCK},   {"::read_contended", WAIT_RWLOCK},
        {"::write_contended", WAIT_RWLOCK}, {"pthread_mutex_", WAIT_MUTEX},
        {"::lock_contended", WAIT_MUTEX},   {"::lock_slow", WAIT_MUTEX},
        {"g_mutex_lock", WAIT_MUTEX},       {"lll_lock_wait_private", WAIT_LOCK},
        {"pthread_once", WAIT_LOCK},        {"__cxa_guard_acquire", WAIT_LOCK},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(clues); i++)
        if (strstr(name, clues[i].part))
            return clues[i].kind;
    return WAIT_FUTEX;
}

WaitKind stack_futex_kind(const CallPath *path)
{
    WaitKind kind = WAIT_FUTEX;
    for (size_t i = 0; path && i < MIN(path->depth, CLUE_DEPTH) && kind == WAIT_FUTEX; i++) {
        SourceFrames frames = call_path_frames(path, i);
        for (size_t j = 0; j < frames.count && kind == WAIT_FUTEX; j++)
            kind = kind_of_function(frames.frames[j].name);
    }
    return kind;
}

bool stack_sends_or_receives(const CallPath *path)
{
    if (stack_caller(path) != CALLER_LIBC)
        return false;
    SourceFrames leaf = call_path_frames(path, 0);
    const char *function = leaf.frames[leaf.count - 1].name;
    return strstr(function, "send") || strstr(function, "recv");
}

/* Higher for a frame that is more surely the program's own. */
static int ownership(const Site *site, const SourceFrame *frame, bool named)
{
    static const char *const files[] = {"libstdc++", "libc++", "ld-linux", "[vdso]", NULL};
    static const char *const sources[] = {"/usr/include/", "/usr/lib/", "/rustc/", "library/",
                                          NULL};
    static const char *const functions[] = {"__", "std::", "pthread_", "runtime.", NULL};
    if (frame->name[0] == '[')
        return 0;
    if (is_in_libc(site) || has_any_prefix(file_name_of(site), files) ||
        has_any_prefix(frame->file, sources) || has_any_prefix(frame->name, functions))
        return named ? 1 : 0;
    return frame->line ? 4 : named ? 3 : 2;
}

bool stack_own_frame(const CallPath *path, SourceFrame *frame)
{
    int best = 0;
    for (size_t i = 0; path && i < path->depth; i++) {
        SourceFrames frames = call_path_frames(path, i);
        for (size_t j = 0; j < frames.count; j++) {
            int score = ownership(path->sites[i], &frames.frames[j], frames.named);
            if (score > best) {
                best = score;
                *frame = frames.frames[j];
            }
        }
    }
    return best > 0;
}
