#include "session/launch.h"

#include "base/error.h"
#include "base/fd.h"
#include "capture/ptrace/tracer.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Noreturn void run_child(int fd, char **argv)
{
    char go;
    if (read(fd, &go, 1) == 1) {
        execvp(argv[0], argv);
        send(fd, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(127);
}

bool launch_prepare(Launch *launch, char **argv, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail_errno(error, "cannot launch %s", argv[0]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    Tracer *tracer = NULL;
    pid_t pid = tracer_must_be_ancestor() ? tracer_fork(&tracer) : fork();
    if (!pid) {
        close(ends[0]);
        run_child(ends[1], argv);
    }
    G_GNUC_UNUSED g_auto(Fd) child_end = ends[1];
    *launch = (Launch){.pid = MAX(pid, 0), .fd = ends[0], .tracer = tracer, .program = argv[0]};
    return pid > 0 || fail_errno(error, "cannot launch %s", argv[0]);
}

bool launch_run(Launch *launch, GError **error)
{
    int cause = 0;
    send(launch->fd, "", 1, MSG_NOSIGNAL);
    TEMP_FAILURE_RETRY(recv(launch->fd, &cause, sizeof cause, 0));
    fd_close(&launch->fd);
    if (cause)
        g_set_error(error, WCPROF_ERROR, cause == ENOENT ? ERROR_NOT_FOUND : ERROR_CANNOT_RUN,
                    "cannot run %s: %s", launch->program, g_strerror(cause));
    return !cause;
}

void launch_cancel(Launch *launch)
{
    fd_close(&launch->fd);
    g_clear_pointer(&launch->tracer, tracer_end);
}

static siginfo_t peek(idtype_t type, pid_t pid, int events)
{
    siginfo_t info = {0};
    waitid(type, pid, &info, events | WNOHANG | WNOWAIT | __WNOTHREAD);
    return info;
}

static bool reap_one(Launch *launch, idtype_t type)
{
    siginfo_t info = peek(type, launch->pid, WEXITED);
    int status;
    if (!info.si_pid || waitpid(info.si_pid, &status, WNOHANG) <= 0)
        return false;
    if (info.si_pid == launch->pid && !launch->exited) {
        launch->exited = true;
        launch->wait_status = status;
    }
    return true;
}

void launch_reap(Launch *launch)
{
    if (!launch->exited && launch->tracer)
        launch->exited = tracer_program_has_exited(launch->tracer, &launch->wait_status);
    if (!launch->exited)
        reap_one(launch, P_PID);
    while (reap_one(launch, P_ALL))
        continue;
}

int launch_stop_signal(const Launch *launch)
{
    siginfo_t info = peek(P_PID, launch->pid, WSTOPPED);
    if (info.si_code == CLD_STOPPED)
        return info.si_status;
    return launch->tracer ? tracer_program_stop_signal(launch->tracer) : 0;
}
