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

static bool is_in_libc(const Site *site)
{
    static const char *const names[] = {"libc.so", "libc-2.", "libpthread", "ld-musl", NULL};
    const char *slash = strrchr(site_file(site), '/');
    return slash && has_any_prefix(slash + 1, names);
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

bool stack_mentions(const CallPath *path, const char *part)
{
    for (size_t i = 0; path && i < MIN(path->depth, CLUE_DEPTH); i++) {
        SourceFrames frames = call_path_frames(path, i);
        for (size_t j = 0; j < frames.count; j++)
            if (strstr(frames.frames[j].name, part))
                return true;
    }
    return false;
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

bool stack_awaits_result(const CallPath *path)
{
    return stack_mentions(path, "_future_base") || stack_mentions(path, "_futex_unsigned") ||
           stack_mentions(path, "__assoc_sub_state") || stack_mentions(path, "barrier_wait");
}

bool stack_sends_or_receives(const CallPath *path)
{
    if (stack_caller(path) != CALLER_LIBC)
        return false;
    /* From glibc 2.41, three functions that handle cancellation lie inside the call's own. */
    for (size_t i = 0; i < MIN(path->depth, CLUE_DEPTH) && (!i || is_in_libc(path->sites[i]));
         i++) {
        SourceFrames frames = call_path_frames(path, i);
        const char *function = frames.frames[frames.count - 1].name;
        if (strstr(function, "send") || strstr(function, "recv"))
            return true;
    }
    return false;
}

static bool has_function(const CallPath *path, size_t index, const char *const *names)
{
    SourceFrames frames = call_path_frames(path, index);
    for (size_t i = 0; i < frames.count; i++)
        if (g_strv_contains(names, frames.frames[i].name))
            return true;
    return false;
}

bool stack_reenters_allocator(const CallPath *path)
{
    static const char *const allocator[] = {"malloc",      "free",          "cfree",
                                            "calloc",      "realloc",       "__libc_malloc",
                                            "__libc_free", "__libc_calloc", "_int_free",
                                            "_int_malloc", "_int_realloc",  "__libc_realloc",
                                            NULL};
    int entries = 0;
    bool inside = false;
    for (size_t i = 0; path && i < path->depth; i++) {
        bool found = has_function(path, i, allocator);
        entries += found && !inside;
        SourceFrames frames = call_path_frames(path, i);
        inside =
            found || (inside && !site_is_own(path->sites[i], &frames.frames[frames.count - 1]));
        if (!entries && i == CLUE_DEPTH)
            return false;
    }
    return entries > 1;
}

const char *stack_database_wait(const CallPath *path)
{
    static const struct {
        const char *function, *noun;
    } clues[] = {
        {"ProcSleep", "a PostgreSQL lock"},
        {"LWLockAcquire", "a PostgreSQL lightweight lock"},
        {"LWLockAcquireOrWait", "a PostgreSQL lightweight lock"},
        {"LockBufferForCleanup", "a PostgreSQL buffer pin"},
    };
    for (size_t i = 0; path && i < MIN(path->depth, 2 * CLUE_DEPTH); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(clues); j++)
            if (has_function(path, i, (const char *const[]){clues[j].function, NULL}))
                return clues[j].noun;
    return NULL;
}

static bool wraps_lock(const char *function)
{
    return strstr(function, "Lock") || strstr(function, "_lock") || strstr(function, ":lock") ||
           g_str_has_prefix(function, "lock") || strstr(function, "utex");
}

const char *stack_lock_user(const CallPath *path)
{
    SourceFrame frame;
    return path_find_own_frame(path, wraps_lock, &frame) || path_own_frame(path, &frame)
               ? frame.name
               : NULL;
}
