/* A file mapped into memory, such that reading it can neither crash nor hang wcprof.
 *
 * A page that is not in the page cache makes its reader wait for the disk, for ever if that has
 * stalled. So a guarded view starts out unreadable. At the first access to each chunk, a signal
 * handler has a worker bring the chunk in, and puts zeros in place of the pages that do not come.
 * Pages past the end of a file that has shrunk read as zeros too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Views made from now on are guarded. It takes over SIGSEGV, which no thread that reads a view may
 * block. Give no system call a pointer into a view. */
void file_views_guard(void);

/* NULL if the file cannot be mapped. The descriptor is not kept. */
GBytes *file_view_new(int fd, size_t size, dev_t device);

/* Pages get evicted, so this has every chunk checked again at its next access. Call it before work
 * that reads much. */
void file_views_close_chunks(void);
/* The same, for every few seconds. Returns true if pages that read as zeros may now be real, and
 * what was derived from them should be made anew. */
bool file_views_check_again(void);

/* Children inherit no view, which would keep its file busy, but for those that start while it is
 * lent. They get it unguarded. Bytes that are no view are left alone. */
void file_view_lend(GBytes *bytes, bool lent);
