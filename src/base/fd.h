/* A descriptor that closes with its scope: `g_auto(Fd) fd = open(...)`. */
#pragma once

#include <glib.h>
#include <unistd.h>

typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)

static inline void fd_close(Fd *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
