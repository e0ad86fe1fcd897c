/* Where in the kernel a blocked thread waits. `stack` takes root, and `wchan` reads "0" on some
 * kernels, so either may be all that there is. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char **stack; /* functions, leaf first; or NULL */
    char *wchan;  /* or NULL */
    char *lines;  /* the functions of the better one, each on a line; "" if neither tells */
} KernelPlace;

/* From the texts of the two files, which may be NULL. */
KernelPlace *kernel_place_parse(const char *stack, const char *wchan);
KernelPlace *kernel_place_read(pid_t pid, pid_t tid);
void kernel_place_free(KernelPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelPlace, kernel_place_free)

/* Whether one of its functions matches a regular expression. */
bool kernel_place_has(const KernelPlace *place, const char *pattern);
