#include "isolate/remote_memory.h"

#include "base/fd.h"
#include "base/interrupt.h"
#include "procfs/listing.h"
#include "procfs/proc.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

static const int64_t PATIENCE_US = 500 * G_TIME_SPAN_MILLISECOND;
static const int64_t LONGEST_READ_US = 3 * G_TIME_SPAN_SECOND;
static const int64_t LONGEST_IDLE_US = G_TIME_SPAN_SECOND;

/* Counted by reference, since a reader that is stuck outlives its owner. */
struct RemoteMemory {
    pid_t pid;
    Fd fd;
    GMutex lock;
    GCond changed;
    bool has_reader;
    pid_t reader_tid; /* 0 until it has started */
    /* The reader's own copy of the request, followed by its buffers. */
    RemoteRead *reads;
    size_t count;
    bool is_pending;
};

RemoteMemory *remote_memory_new(pid_t pid)
{
    RemoteMemory *memory = g_atomic_rc_box_new0(RemoteMemory);
    memory->pid = pid;
    memory->fd = -1;
    g_mutex_init(&memory->lock);
    g_cond_init(&memory->changed);
    return memory;
}

static void clear(void *box)
{
    RemoteMemory *memory = box;
    fd_close(&memory->fd);
    g_mutex_clear(&memory->lock);
    g_cond_clear(&memory->changed);
    g_free(memory->reads);
}

void remote_memory_free(RemoteMemory *memory)
{
    g_atomic_rc_box_release_full(memory, clear);
}

/* A leader that has exited shows no memory, so its youngest thread is asked. */
static Fd open_memory(pid_t pid)
{
    ThreadStat stat;
    if (!proc_read_stat(pid, pid, &stat) || !stat.dead)
        return proc_open(pid, pid, "mem", O_RDONLY);
    g_autoptr(GArray) tids = proc_list_threads(pid);
    return tids->len ? proc_open(pid, g_array_index(tids, pid_t, tids->len - 1), "mem", O_RDONLY)
                     : -1;
}

static void make_reads(RemoteMemory *memory)
{
    if (memory->fd < 0)
        memory->fd = open_memory(memory->pid);
    for (RemoteRead *each = memory->reads; each < memory->reads + memory->count; each++) {
        ssize_t copied = pread(memory->fd, each->buffer, each->size, (off_t)each->address);
        each->copied = MAX(copied, 0);
    }
}

static void *serve(void *box)
{
    RemoteMemory *memory = box;
    g_mutex_lock(&memory->lock);
    memory->reader_tid = (pid_t)syscall(SYS_gettid);
    while (memory->is_pending) {
        g_mutex_unlock(&memory->lock);
        make_reads(memory);
        g_mutex_lock(&memory->lock);
        memory->is_pending = false;
        g_cond_broadcast(&memory->changed);
        int64_t idle_until_us = g_get_monotonic_time() + LONGEST_IDLE_US;
        while (!memory->is_pending &&
               g_cond_wait_until(&memory->changed, &memory->lock, idle_until_us))
            continue;
    }
    memory->has_reader = false;
    memory->reader_tid = 0;
    g_mutex_unlock(&memory->lock);
    remote_memory_free(memory);
    return NULL;
}

static bool start_reader(RemoteMemory *memory)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    memory->has_reader = !pthread_create(&thread, NULL, serve, g_atomic_rc_box_acquire(memory));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (memory->has_reader)
        pthread_detach(thread);
    else
        remote_memory_free(memory);
    return memory->has_reader;
}

static void submit(RemoteMemory *memory, const RemoteRead *reads, size_t count)
{
    size_t total = count * sizeof *reads;
    for (size_t i = 0; i < count; i++)
        total += reads[i].size;
    g_free(memory->reads);
    memory->reads = g_malloc(total);
    memory->count = count;
    uint8_t *buffer = (uint8_t *)(memory->reads + count);
    for (size_t i = 0; i < count; buffer += reads[i++].size)
        memory->reads[i] = (RemoteRead){reads[i].address, reads[i].size, buffer, 0};
    memory->is_pending = true;
    g_cond_broadcast(&memory->changed);
}

/* On a CPU or waiting for one, it is slow but not stuck. */
static bool reader_is_runnable(const RemoteMemory *memory)
{
    ThreadStat stat;
    return !memory->reader_tid ||
           (proc_read_stat(getpid(), memory->reader_tid, &stat) && stat.state == STATE_RUNNING);
}

static bool await_reader(RemoteMemory *memory)
{
    int64_t deadline_us = g_get_monotonic_time() + LONGEST_READ_US;
    while (
        memory->is_pending && g_get_monotonic_time() < deadline_us &&
        (g_cond_wait_until(&memory->changed, &memory->lock, g_get_monotonic_time() + PATIENCE_US) ||
         (reader_is_runnable(memory) && !user_has_interrupted())))
        continue;
    return !memory->is_pending;
}

void remote_memory_read_many(RemoteMemory *memory, RemoteRead *reads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reads[i].copied = 0;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    (void)locker;
    if (!count || memory->is_pending || (!memory->has_reader && !start_reader(memory)))
        return;
    submit(memory, reads, count);
    if (!await_reader(memory))
        return;
    for (size_t i = 0; i < count; i++) {
        reads[i].copied = memory->reads[i].copied;
        if (reads[i].copied)
            memcpy(reads[i].buffer, memory->reads[i].buffer, reads[i].copied);
    }
    g_clear_pointer(&memory->reads, g_free);
}

bool remote_memory_read(RemoteMemory *memory, uint64_t address, void *buffer, size_t size)
{
    RemoteRead one = {address, size, buffer, 0};
    remote_memory_read_many(memory, &one, 1);
    return one.copied == size;
}
