#include "procfs/thread_files.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

enum {
    LEAST_SPARE = 128 /* descriptors for all else that wcprof opens */
};

int thread_files_make_room(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int most = (int)MIN(limit.rlim_cur, 1 << 20);
    int keep_below = CLAMP(most - MAX(most / 4, LEAST_SPARE), 1, 32768);
    /* Once there are threads, each growth of the descriptor table waits for RCU, for many ticks. */
    g_auto(Fd) any = open("/", O_PATH | O_CLOEXEC);
    close(fcntl(any, F_DUPFD_CLOEXEC, keep_below - 1));
    return keep_below;
}

ThreadFiles thread_files_new(pid_t pid, pid_t tid, int keep_below)
{
    return (ThreadFiles){pid, tid, keep_below, {-1, -1, -1, -1}};
}

void thread_files_rest(ThreadFiles *files)
{
    for (ThreadFile file = FILE_SCHEDSTAT + 1; file < FILE_COUNT; file++)
        fd_close(&files->fds[file]);
}

void thread_files_close(ThreadFiles *files)
{
    thread_files_rest(files);
    fd_close(&files->fds[FILE_SCHEDSTAT]);
}

static int open_file(ThreadFiles *files, ThreadFile file)
{
    static const char *const names[FILE_COUNT] = {"schedstat", "stat", "syscall", "children"};
    if (files->fds[file] < 0)
        files->fds[file] = proc_open(files->pid, files->tid, names[file], O_RDONLY);
    return files->fds[file];
}

static void close_if_scarce(ThreadFiles *files, ThreadFile file)
{
    if (files->fds[file] >= files->keep_below)
        fd_close(&files->fds[file]);
}

static bool read_line(ThreadFiles *files, ThreadFile file, char *text, size_t size)
{
    int fd = open_file(files, file);
    ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);
    close_if_scarce(files, file);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool thread_read_stat(ThreadFiles *files, ThreadStat *stat)
{
    char text[1280];
    return read_line(files, FILE_STAT, text, sizeof text) && proc_parse_stat(text, stat);
}

bool thread_read_schedstat(ThreadFiles *files, SchedStat *sched)
{
    char text[80];
    return read_line(files, FILE_SCHEDSTAT, text, sizeof text) && proc_parse_schedstat(text, sched);
}

bool thread_read_syscall(ThreadFiles *files, SyscallStat *blocked)
{
    char text[200];
    return read_line(files, FILE_SYSCALL, text, sizeof text) && proc_parse_syscall(text, blocked);
}

GArray *thread_read_children(ThreadFiles *files)
{
    int fd = open_file(files, FILE_CHILDREN);
    g_autofree char *text = fd < 0 ? NULL : proc_read_fd(fd, NULL);
    close_if_scarce(files, FILE_CHILDREN);
    return proc_parse_ids(text ? text : "");
}
