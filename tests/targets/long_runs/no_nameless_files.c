/* Preloaded, it fails O_TMPFILE with the error REFUSAL, and says so. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef REFUSAL
#define REFUSAL EOPNOTSUPP
#endif

int openat(int fd, const char *file, int oflag, ...)
{
    va_list rest;
    va_start(rest, oflag);
    int mode = va_arg(rest, int);
    va_end(rest);
    if ((oflag & O_TMPFILE) != O_TMPFILE)
        return (int)syscall(SYS_openat, fd, file, oflag, mode);
    dprintf(STDERR_FILENO, "refused\n");
    errno = REFUSAL;
    return -1;
}
