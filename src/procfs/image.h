/* A process between two execs: what is needed to find its files, even after it has exited.
 * Immutable, so threads may share it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t inner_pid; /* as the process knows itself, in its own PID namespace */
    uid_t uid;
    int root_fd;         /* its root directory, O_PATH; -1 if that is denied */
    uint64_t code_start; /* an address in the main program's code */
} Image;

/* Reads through the thread `tid`, since a leader that has exited shows nothing. */
Image *image_open(pid_t pid, pid_t tid, uint64_t code_start);
/* For a descendant that may be gone, and is taken to see the same files. */
Image *image_inherit(const Image *ancestor, pid_t pid, uint64_t code_start);
Image *image_ref(Image *image);
void image_unref(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_unref)
