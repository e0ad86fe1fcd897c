#include "isolate/file_loader.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    STALL_MS = 400,
    LONGEST_LOAD_S = 10,
    MAX_HOLES = 64 << 20,
    MAX_SPARSENESS = 32, /* above what a filesystem gains by compression */
};

typedef struct {
    pid_t pid; /* 0 if there is no such worker */
    Fd socket;
    WorkerDesk *desk;
} Worker;

struct FileLoader {
    Worker active;
    Worker stalled[MAX_DEAD_MOUNTS];
};

/* Reading past the end of a file that has shrunk raises SIGBUS. Zeros take the page's place. */
static void on_bus_error(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    int saved_errno = errno;
    size_t size = getpagesize();
    void *page = (void *)((uintptr_t)info->si_addr & -size);
    if (info->si_code != BUS_ADRERR ||
        mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

static bool worker_start(Worker *worker)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return false;
    g_auto(Fd) ours = sockets[0];
    g_auto(Fd) theirs = sockets[1];
    WorkerDesk *desk =
        mmap(NULL, sizeof *desk, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (desk == MAP_FAILED)
        return false;

    pid_t parent = getpid();
    pid_t pid = syscall(SYS_clone, 0, NULL, NULL, NULL, NULL); /* a fork with no exit signal */
    if (pid == 0)
        file_worker_run(theirs, desk, parent);
    if (pid < 0)
        munmap(desk, sizeof *desk);
    else
        *worker = (Worker){pid, g_steal_fd(&ours), desk};
    return pid > 0;
}

/* Only a worker that has answered is sure to die, and so may be waited for. */
static void worker_end(Worker *worker, bool has_answered)
{
    if (!worker->pid)
        return;
    if (waitpid(worker->pid, NULL, __WCLONE | WNOHANG) == 0) {
        kill(worker->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, __WCLONE | (has_answered ? 0 : WNOHANG)));
    }
    close(worker->socket);
    munmap(worker->desk, sizeof *worker->desk);
    worker->pid = 0;
}

static bool worker_answers_within(const Worker *worker, int ms)
{
    struct pollfd answer = {worker->socket, POLLIN, 0};
    struct timespec limit = timespec_from_ns(ms * NS_PER_MS);
    sigset_t all; /* or frequent signals would begin the wait anew for ever */
    sigfillset(&all);
    return ppoll(&answer, 1, &limit, &all) > 0;
}

static bool worker_waits_for_cpu(const Worker *worker)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", worker->pid);
    g_autofree char *stat = NULL;
    return g_file_get_contents(path, &stat, NULL, NULL) && strstr(stat, ") R ");
}

static bool worker_await(const Worker *worker)
{
    int64_t deadline = clock_now_ns() + LONGEST_LOAD_S * NS_PER_S;
    for (int idle_ms = 0; idle_ms < STALL_MS && clock_now_ns() < deadline;) {
        uint64_t steps = worker->desk->steps;
        if (worker_answers_within(worker, STALL_MS / 4))
            return true;
        bool runs = worker_waits_for_cpu(worker);
        if (!runs && user_has_interrupted())
            break;
        idle_ms = runs || steps != worker->desk->steps ? 0 : idle_ms + STALL_MS / 4;
    }
    return false;
}

FileLoader *file_loader_new(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    return g_new0(FileLoader, 1);
}

void file_loader_free(FileLoader *loader)
{
    worker_end(&loader->active, true);
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        worker_end(&loader->stalled[i], false);
    g_free(loader);
}

bool file_loader_is_worker(pid_t pid)
{
    return waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

/* A blank order, and the place for its worker should it stall; or NULL. */
static WorkerDesk *prepare_order(FileLoader *loader, Worker **sickbed)
{
    if (loader->active.pid && worker_answers_within(&loader->active, 0)) /* it has been killed */
        worker_end(&loader->active, true);
    if (!loader->active.pid && !worker_start(&loader->active))
        return NULL;
    WorkerDesk *desk = memset(loader->active.desk, 0, sizeof *desk);
    *sickbed = NULL;
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++) {
        Worker *stalled = &loader->stalled[i];
        if (stalled->pid && worker_answers_within(stalled, 0))
            worker_end(stalled, true);
        if (stalled->pid)
            desk->dead_devices[i] = stalled->desk->device;
        else
            *sickbed = stalled;
    }
    return *sickbed ? desk : NULL;
}

static GBytes *map_file(int fd)
{
    /* A file that is nearly all holes would cost the target nothing, and us hours. */
    struct stat status;
    if (fstat(fd, &status) ||
        (status.st_size - MAX_HOLES) / MAX_SPARSENESS > status.st_blocks * 512)
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    if (!file || !g_mapped_file_get_length(file))
        return NULL;
    /* A later worker would otherwise keep a deleted file alive. */
    madvise(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), MADV_DONTFORK);
    return g_mapped_file_get_bytes(file);
}

static GBytes *place_order(Worker *worker, Worker *sickbed, int root_fd)
{
    g_auto(Fd) fd = -1;
    if (descriptor_send(worker->socket, root_fd) && !worker_await(worker)) {
        *sickbed = *worker;
        worker->pid = 0;
    } else if (!worker_answers_within(worker, 0) || !descriptor_receive(worker->socket, &fd)) {
        worker_end(worker, true);
    }
    return fd < 0 ? NULL : map_file(fd);
}

GBytes *file_load(FileLoader *loader, int root_fd, const char *path, FileFacts *facts)
{
    Worker *sickbed;
    WorkerDesk *desk = root_fd >= 0 || root_fd == OWN_ROOT ? prepare_order(loader, &sickbed) : NULL;
    if (!desk || g_strlcpy(desk->path, path, sizeof desk->path) >= sizeof desk->path)
        return NULL;
    GBytes *bytes = place_order(&loader->active, sickbed, root_fd);
    if (bytes && facts)
        *facts = desk->facts;
    return bytes;
}

GBytes *file_load_from_memory(FileLoader *loader, pid_t pid, dev_t device, const FilePiece *pieces,
                              size_t count)
{
    Worker *sickbed;
    WorkerDesk *desk = prepare_order(loader, &sickbed);
    if (!desk || count > MAX_FILE_PIECES)
        return NULL;
    /* Pages that are not resident would come from the file. */
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        if (desk->dead_devices[i] == device)
            return NULL;
    desk->device = device;
    g_snprintf(desk->path, sizeof desk->path, "/proc/%d/mem", pid);
    memcpy(desk->pieces, pieces, count * sizeof *pieces);
    desk->piece_count = count;
    return place_order(&loader->active, sickbed, OWN_ROOT);
}
