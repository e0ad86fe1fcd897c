#include "isolate/child_job.h"

#include "base/clock.h"
#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static _Noreturn void run_child(ChildJobWork *work, const void *input, void *results, Fd done)
{
    /* If it gets stuck it outlives wcprof, and must then keep no pipe of the user's open. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(done, 0);
    closefrom(1);
    work(input, results);
    _exit(write(0, "", 1) != 1);
}

static bool wait_for_byte(Fd done, int timeout_ms)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ms * NS_PER_MS;
    struct pollfd watched = {.fd = done, .events = POLLIN};
    while (poll(&watched, 1, MAX(deadline_ns - clock_now_ns(), 0) / NS_PER_MS) < 0 &&
           errno == EINTR)
        continue;
    return watched.revents & POLLIN;
}

ChildJob child_job_run(ChildJobWork *work, const void *input, size_t size, int timeout_ms)
{
    ChildJob job = {.size = MAX(size, 1)};
    job.results = mmap(NULL, job.size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (job.results == MAP_FAILED)
        g_error("out of memory");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return job;
    g_auto(Fd) done = ends[0];
    pid_t child = fork();
    if (child == 0)
        run_child(work, input, job.results, ends[1]);
    close(ends[1]);
    if (child < 0)
        return job;
    job.finished = wait_for_byte(done, timeout_ms);
    if (job.finished)
        waitpid(child, NULL, 0);
    else if (waitpid(child, NULL, WNOHANG) == 0)
        kill(child, SIGKILL);
    return job;
}

void child_job_clear(ChildJob *job)
{
    if (job->results)
        munmap(job->results, job->size);
    job->results = NULL;
}
