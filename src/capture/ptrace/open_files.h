/* In the tracer: keeps the files of /proc that it used last open, however many threads there are.
 */
#pragma once

#include <sys/types.h>

typedef enum {
    OPEN_MEMORY, /* one for a process */
    OPEN_SYSCALL,
    OPEN_SCHEDSTAT,
    OPEN_KINDS,
} OpenKind;

enum {
    OPEN_SLOTS = 128
};

/* Starts as zeros. */
typedef struct {
    struct {
        pid_t id; /* 0 if the slot is empty */
        int fd;
    } slots[OPEN_KINDS][OPEN_SLOTS];
    char text[200];
} OpenFiles;

/* Returns -1 if it cannot be opened. The descriptor is valid until the next call. */
int open_files_get(OpenFiles *files, pid_t pid, pid_t tid, OpenKind kind);
/* The file's one line, valid until the next call; or NULL. */
const char *open_files_read(OpenFiles *files, pid_t pid, pid_t tid, OpenKind kind);
/* `id` is the process's for its memory, and otherwise the thread's. */
void open_files_close(OpenFiles *files, pid_t id, OpenKind kind);
