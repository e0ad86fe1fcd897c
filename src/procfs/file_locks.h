/* Locks on files, as /proc/locks and fdinfo list them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    FILE_LOCK_FLOCK,
    FILE_LOCK_POSIX, /* belongs to a process; the other two, to an open file */
    FILE_LOCK_OFD,
} FileLockKind;

typedef struct {
    FileLockKind kind;
    bool exclusive;
    pid_t pid; /* who took it, which need not be who has it; not above 0 if unknown */
    dev_t device;
    uint64_t inode;
    int64_t first, last; /* bytes */
} FileLock;

/* The FileLocks that are granted in the text of either file, which may be NULL. */
GArray *file_locks_parse(const char *text);

/* Whether two locks on one file cannot both be granted. */
bool file_locks_conflict(const FileLock *a, const FileLock *b);
