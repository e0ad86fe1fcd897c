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

static size_t count_libc_frames(const CallPath *path)
{
    size_t count = 0;
    while (count < path->depth && is_in_libc(path->sites[count]))
        count++;
    return count;
}

/* How many frames the C library takes for one wait differs between its versions. */
static size_t clue_depth(const CallPath *path)
{
    return path ? MIN(path->depth, MAX(CLUE_DEPTH, count_libc_frames(path) + 1)) : 0;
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

static bool stack_mentions_within(const CallPath *path, size_t depth, const char *part)
{
    for (size_t i = 0; i < depth; i++) {
        SourceFrames frames = call_path_frames(path, i);
        for (size_t j = 0; j < frames.count; j++)
            if (strstr(frames.frames[j].name, part))
                return true;
    }
    return false;
}

bool stack_mentions(const CallPath *path, const char *part)
{
    return stack_mentions_within(path, clue_depth(path), part);
}

WaitKind stack_futex_kind(const CallPath *path)
{
    WaitKind kind = WAIT_FUTEX;
    for (size_t i = 0, depth = clue_depth(path); i < depth && kind == WAIT_FUTEX; i++) {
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

bool stack_may_send_or_receive(const CallPath *path, RunMode mode)
{
    if (stack_caller(path) != CALLER_LIBC)
        return false;
    size_t called = MAX(count_libc_frames(path), 1) - 1;
    SourceFrames frames = call_path_shown_frames(path, called);
    /* From glibc 2.41, a call's own function may leave no frame. */
    return stack_mentions_within(path, called + 1, "send") ||
           stack_mentions_within(path, called + 1, "recv") ||
           (mode == MODE_KERNEL && !(frames.named && frames.count));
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
    for (size_t i = 0; path && i < MIN(path->depth, clue_depth(path) + CLUE_DEPTH); i++)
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
