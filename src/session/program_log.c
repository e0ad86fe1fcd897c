#include "session/program_log.h"

#include "base/error.h"
#include "base/fd.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    STANDARD_STREAMS = 3
};

Session *session_open_logged(const Options *options, char **log_path, GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "wcprof-top-XXXXXX.log", NULL);
    g_auto(Fd) nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    g_auto(Fd) log = g_mkstemp_full(path, O_WRONLY | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0) {
        fail_errno(error, "cannot make a file for the program's output; set TMPDIR. Creating %s",
                   path);
        return NULL;
    }
    *log_path = g_steal_pointer(&path);

    Fd own[STANDARD_STREAMS];
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        own[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_STREAMS) : -1;
        if (own[fd] >= 0)
            dup2(fd == STDIN_FILENO ? nothing : log, fd);
    }
    Session *session = session_open(options, error);
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        if (own[fd] >= 0)
            dup2(own[fd], fd);
        fd_close(&own[fd]);
    }
    return session;
}

bool program_log_finish(const char *log_path)
{
    struct stat log;
    if (stat(log_path, &log))
        return false;
    if (!log.st_size)
        unlink(log_path);
    return log.st_size;
}
