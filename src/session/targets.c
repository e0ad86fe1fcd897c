#include "session/targets.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "procfs/access.h"
#include "procfs/proc.h"

#include <fcntl.h>
#include <sys/syscall.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

static bool add_process(Targets *targets, pid_t pid, GError **error)
{
    if (!access_check(&pid, error))
        return false;
    for (size_t i = 0; i < targets->pids->len; i++)
        if (g_array_index(targets->pids, pid_t, i) == pid)
            return true;
    int stat_fd = proc_open(pid, pid, "stat", O_RDONLY);
    g_array_append_val(targets->pids, pid);
    g_array_append_val(targets->stat_fds, stat_fd);
    return true;
}

/* A command line may hold secrets, and reading it can hang, so a process goes by its name. */
static void name_after_process(Targets *targets)
{
    pid_t pid = g_array_index(targets->pids, pid_t, 0);
    ThreadStat stat = {0};
    proc_read_stat(pid, pid, &stat);
    targets->name = text_printable(stat.name);
    GString *command = g_string_new(targets->name);
    for (size_t i = 0; i < targets->pids->len; i++)
        g_string_append_printf(command, "%s%d", i ? ", " : " (pid ",
                               g_array_index(targets->pids, pid_t, i));
    targets->command = g_string_free(g_string_append_c(command, ')'), FALSE);
}

static void name_after_program(Targets *targets, char **argv)
{
    g_autofree char *name = g_path_get_basename(argv[0]);
    g_autofree char *command = g_strjoinv(" ", argv);
    targets->name = text_printable(name);
    targets->command = text_printable(command);
}

static void close_element(void *fd)
{
    fd_close(fd);
}

bool targets_open(Targets *targets, const Options *options, GError **error)
{
    *targets = (Targets){
        .pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .stat_fds = g_array_new(FALSE, FALSE, sizeof(int)),
        .launch.fd = -1,
    };
    g_array_set_clear_func(targets->stat_fds, close_element);
    if (options->program) {
        name_after_program(targets, options->program);
        targets->launched = launch_prepare(&targets->launch, options->program, error);
        /* Under a strict policy, even our own child is out of reach. */
        return targets->launched && add_process(targets, targets->launch.pid, error);
    }
    for (size_t i = 0; i < options->pids->len; i++)
        if (!add_process(targets, g_array_index(options->pids, pid_t, i), error))
            return false;
    name_after_process(targets);
    return true;
}

void targets_clear(Targets *targets)
{
    launch_cancel(&targets->launch);
    g_array_unref(targets->pids);
    g_array_unref(targets->stat_fds);
    g_free(targets->name);
    g_free(targets->command);
}

bool targets_start(Targets *targets, GError **error)
{
    return !targets->launched || launch_run(&targets->launch, error);
}

static bool has_exited(int stat_fd)
{
    ThreadStat stat;
    g_autofree char *text = proc_read_fd(stat_fd, NULL);
    return !text || !proc_parse_stat(text, &stat) || (stat.dead && stat.thread_count <= 1);
}

bool targets_have_exited(Targets *targets)
{
    if (targets->launched)
        launch_reap(&targets->launch);
    for (size_t i = 0; i < targets->stat_fds->len; i++)
        if (!has_exited(g_array_index(targets->stat_fds, int, i)))
            return false;
    return true;
}

int targets_open_exit_fd(const Targets *targets)
{
    return (int)syscall(SYS_pidfd_open, g_array_index(targets->pids, pid_t, 0), 0);
}
