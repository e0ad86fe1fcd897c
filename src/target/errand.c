#include "target/errand.h"

#include "base/clock.h"
#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static _Noreturn void run_child(ErrandWork *work, const void *input, void *results, Fd done)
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

Errand errand_run(ErrandWork *work, const void *input, size_t size, int timeout_ms)
{
    Errand errand = {.size = MAX(size, 1)};
    errand.results = mmap(NULL, errand.size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (errand.results == MAP_FAILED)
        g_error("out of memory");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return errand;
    g_auto(Fd) done = ends[0];
    pid_t child = fork();
    if (child == 0)
        run_child(work, input, errand.results, ends[1]);
    close(ends[1]);
    if (child < 0)
        return errand;
    errand.finished = wait_for_byte(done, timeout_ms);
    if (errand.finished)
        waitpid(child, NULL, 0);
    else if (waitpid(child, NULL, WNOHANG) == 0)
        kill(child, SIGKILL);
    return errand;
}

void errand_clear(Errand *errand)
{
    if (errand->results)
        munmap(errand->results, errand->size);
    errand->results = NULL;
}
