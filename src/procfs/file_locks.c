#include "procfs/file_locks.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

/* "1: POSIX  ADVISORY  WRITE 4711 08:01:1234 0 EOF". A waiter has "->" after the number. */
static bool parse_lock(const char *line, FileLock *lock)
{
    static const char *const kinds[] = {
        [FILE_LOCK_FLOCK] = "FLOCK", [FILE_LOCK_POSIX] = "POSIX", [FILE_LOCK_OFD] = "OFDLCK"};
    char kind[8], mode[8];
    unsigned major, minor;
    *lock = (FileLock){.last = INT64_MAX};
    if (g_str_has_prefix(line, "lock:"))
        line += strlen("lock:");
    if (sscanf(line, "%*d: %7s %*s %7s %d %x:%x:%" SCNu64 " %" SCNd64 " %" SCNd64, kind, mode,
               &lock->pid, &major, &minor, &lock->inode, &lock->first, &lock->last) < 7)
        return false;
    lock->exclusive = g_str_equal(mode, "WRITE");
    lock->device = makedev(major, minor);
    for (lock->kind = 0; lock->kind < G_N_ELEMENTS(kinds); lock->kind++)
        if (g_str_equal(kind, kinds[lock->kind]))
            return true;
    return false;
}

GArray *file_locks_parse(const char *text)
{
    GArray *locks = g_array_new(FALSE, FALSE, sizeof(FileLock));
    g_autofree char *copy = g_strdup(text);
    FileLock lock;
    for (char *rest = copy; rest;)
        if (parse_lock(strsep(&rest, "\n"), &lock))
            g_array_append_val(locks, lock);
    return locks;
}

bool file_locks_conflict(const FileLock *a, const FileLock *b)
{
    bool same_owner = a->kind == FILE_LOCK_POSIX && b->kind == FILE_LOCK_POSIX && a->pid == b->pid;
    return (a->kind == FILE_LOCK_FLOCK) == (b->kind == FILE_LOCK_FLOCK) && !same_owner &&
           (a->exclusive || b->exclusive) && a->first <= b->last && b->first <= a->last;
}
