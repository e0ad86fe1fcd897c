#include "isolate/file_loader.h"

#include "base/clock.h"
#include "isolate/file_view.h"
#include "isolate/worker.h"

#include <sys/mman.h>

enum {
    LONGEST_LOAD_S = 10,
    LARGEST_COPY = 1 << 30,
    MEMORY_PER_COPIED_BYTE = 8, /* all copies together take at most an eighth of the machine's */
};

static _Atomic uint64_t copied_bytes;

static uint64_t room_for_copy(void)
{
    uint64_t most = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / MEMORY_PER_COPIED_BYTE;
    return MIN(most - MIN(copied_bytes, most), LARGEST_COPY);
}

static void copy_free(void *view)
{
    copied_bytes -= g_bytes_get_size(view);
    g_bytes_unref(view);
}

static GBytes *view_of(Fd fd, const FileFacts *facts)
{
    GBytes *view = fd < 0 ? NULL : file_view_new(fd, facts->size, facts->device);
    if (!view || !facts->copied)
        return view;
    copied_bytes += facts->size;
    return g_bytes_new_with_free_func(g_bytes_get_data(view, NULL), facts->size, copy_free, view);
}

typedef struct {
    Worker process;
    FileRequest *request; /* shared with it */
} FileWorker;

struct FileLoader {
    FileWorker active;
    FileWorker stalled[MAX_DEAD_MOUNTS];
};

static bool file_worker_start(FileWorker *worker)
{
    worker->request =
        mmap(NULL, sizeof(FileRequest), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (worker->request == MAP_FAILED)
        return false;
    if (!worker_start(&worker->process, "wcprof-files", file_worker_run, worker->request))
        munmap(worker->request, sizeof(FileRequest));
    return worker->process.pid;
}

static void file_worker_end(FileWorker *worker)
{
    if (worker->process.pid)
        munmap(worker->request, sizeof(FileRequest));
    worker_end(&worker->process);
}

/* An idle worker has news only if it has died, and a stalled one if it has recovered. */
static bool end_if_it_has_news(FileWorker *worker)
{
    if (worker->process.pid && worker_has_news(&worker->process, 0))
        file_worker_end(worker);
    return !worker->process.pid;
}

FileLoader *file_loader_new(void)
{
    return g_new0(FileLoader, 1);
}

void file_loader_free(FileLoader *loader)
{
    file_worker_end(&loader->active);
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        file_worker_end(&loader->stalled[i]);
    g_free(loader);
}

void file_loader_end_recovered(FileLoader *loader)
{
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        end_if_it_has_news(&loader->stalled[i]);
}

/* A blank request, and a free place among the stalled for its worker; or NULL if there is none. */
static FileRequest *prepare_request(FileLoader *loader, FileWorker **place_if_stalled)
{
    if (end_if_it_has_news(&loader->active) && !file_worker_start(&loader->active))
        return NULL;
    FileRequest *request = memset(loader->active.request, 0, sizeof *request);
    request->most_to_copy = room_for_copy();
    *place_if_stalled = NULL;
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++) {
        if (end_if_it_has_news(&loader->stalled[i]))
            *place_if_stalled = &loader->stalled[i];
        else
            request->dead_devices[i] = loader->stalled[i].request->device;
    }
    return *place_if_stalled ? request : NULL;
}

static Fd send_request(FileWorker *worker, FileWorker *place_if_stalled, int root_fd,
                       FileFacts *facts)
{
    Fd fd = -1;
    const Worker *process = &worker->process;
    if (!message_send(process->socket, "", 1, root_fd))
        return -1;
    if (!worker_await(process, WORKER_STALL_MS, clock_now_ns() + LONGEST_LOAD_S * NS_PER_S)) {
        *place_if_stalled = *worker;
        *worker = (FileWorker){0};
    } else if (message_receive(process->socket, &(char){0}, 1, &fd)) {
        *facts = worker->request->facts;
    }
    return fd;
}

/* A process's map_files stall together, behind the lock on its memory and before any filesystem. */
static bool is_in_stalled_folder(const FileLoader *loader, const char *path)
{
    const char *name = strrchr(path, '/');
    for (size_t i = 0; name && i < MAX_DEAD_MOUNTS; i++) {
        const FileWorker *stalled = &loader->stalled[i];
        if (stalled->process.pid && !stalled->request->device &&
            !strncmp(stalled->request->path, path, name + 1 - path))
            return true;
    }
    return false;
}

Fd file_open(FileLoader *loader, int root_fd, const char *path, FileFacts *facts)
{
    FileWorker *place;
    FileRequest *request =
        root_fd >= 0 || root_fd == OWN_ROOT ? prepare_request(loader, &place) : NULL;
    if (!request || (root_fd == OWN_ROOT && is_in_stalled_folder(loader, path)) ||
        g_strlcpy(request->path, path, sizeof request->path) >= sizeof request->path)
        return -1;
    return send_request(&loader->active, place, root_fd, facts);
}

GBytes *file_load(FileLoader *loader, int root_fd, const char *path, FileFacts *facts)
{
    FileFacts own = {0};
    g_auto(Fd) fd = file_open(loader, root_fd, path, &own);
    if (facts)
        *facts = own;
    return view_of(fd, &own);
}

GBytes *file_load_from_memory(FileLoader *loader, pid_t pid, dev_t device, const FilePiece *pieces,
                              size_t count)
{
    FileWorker *place;
    FileRequest *request = prepare_request(loader, &place);
    if (!request || count > MAX_FILE_PIECES)
        return NULL;
    /* Pages that are not resident would come from the file. */
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        if (request->dead_devices[i] == device)
            return NULL;
    request->device = device;
    g_snprintf(request->path, sizeof request->path, "/proc/%d/mem", pid);
    memcpy(request->pieces, pieces, count * sizeof *pieces);
    request->piece_count = count;
    FileFacts facts = {0};
    g_auto(Fd) fd = send_request(&loader->active, place, OWN_ROOT, &facts);
    return view_of(fd, &facts);
}
