/* Preloaded, it hides the `children` files, as a kernel without CONFIG_PROC_CHILDREN does. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *file, int oflag, ...)
{
    va_list rest;
    va_start(rest, oflag);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (!strstr(file, "/children"))
        return (int)syscall(SYS_openat, AT_FDCWD, file, oflag, mode);
    errno = ENOENT;
    return -1;
}
