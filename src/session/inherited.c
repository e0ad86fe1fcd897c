#include "session/inherited.h"

#include "base/clock.h"
#include "base/fd.h"
#include "procfs/listing.h"
#include "procfs/proc.h"

#include <fcntl.h>

/* Many programs close standard error just before they exit. */
static const int64_t CLOSED_FOR_NS = 150 * NS_PER_MS;

void inherited_init(Inherited *inherited)
{
    *inherited = (Inherited){proc_list_ids("/proc/self/fd"), -1, clock_now_ns()};
    for (size_t i = inherited->fds->len; i-- > 0;)
        if (fcntl(g_array_index(inherited->fds, int, i), F_GETFD))
            g_array_remove_index_fast(inherited->fds, i);
}

void inherited_clear(Inherited *inherited)
{
    if (inherited->fds)
        inherited_regain_stderr(inherited);
    g_clear_pointer(&inherited->fds, g_array_unref);
}

/* Its number stays taken, so that no file of wcprof's gets it. */
static void release(Fd fd)
{
    g_auto(Fd) nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, fd);
}

void inherited_release(const Inherited *inherited, bool keeps_stdout)
{
    for (size_t i = 0; i < inherited->fds->len; i++) {
        Fd fd = g_array_index(inherited->fds, int, i);
        if (fd != STDERR_FILENO && !(fd == STDOUT_FILENO && keeps_stdout) && !isatty(fd))
            release(fd);
    }
}

static bool refers_to(pid_t pid, Fd fd, const char *link)
{
    char own[64];
    proc_read_descriptor(pid, pid, fd, own, sizeof own);
    return g_str_equal(own, link);
}

static bool may_hold(pid_t pid, const char *link)
{
    if (refers_to(pid, STDERR_FILENO, link))
        return true;
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GArray) fds = proc_list_ids(folder);
    for (size_t i = 0; i < fds->len; i++)
        if (refers_to(pid, g_array_index(fds, int, i), link))
            return true;
    ThreadStat stat;
    return !proc_read_stat(pid, pid, &stat) || stat.flags & THREAD_EXITING || !stat.stack_start;
}

void inherited_follow_stderr(Inherited *inherited, pid_t program)
{
    char link[64];
    proc_read_descriptor(getpid(), getpid(), STDERR_FILENO, link, sizeof link);
    if (!g_str_has_prefix(link, "pipe:") || may_hold(program, link)) {
        inherited->stderr_seen_ns = clock_now_ns();
    } else if (clock_now_ns() - inherited->stderr_seen_ns > CLOSED_FOR_NS) {
        inherited->lent_stderr = open("/proc/self/fd/2", O_PATH | O_CLOEXEC);
        release(STDERR_FILENO);
    }
}

void inherited_regain_stderr(Inherited *inherited)
{
    if (inherited->lent_stderr < 0)
        return;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", inherited->lent_stderr);
    g_auto(Fd) pipe = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    dup2(pipe, STDERR_FILENO);
    fd_close(&inherited->lent_stderr);
}
