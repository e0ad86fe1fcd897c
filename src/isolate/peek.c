#include "isolate/peek.h"

#include "base/fd.h"
#include "base/hash.h"
#include "isolate/child_job.h"
#include "procfs/proc.h"

#include <fcntl.h>

enum {
    MOST_BYTES = 1 << 30,
};

struct Peeks {
    GPtrArray *requests;
    GHashTable *distinct;
    ChildJob job;
};

/* The job's results are one of these for each request. */
typedef struct {
    bool read;
    _Alignas(16) char bytes[];
} Slot;

typedef struct {
    pid_t pid;
    Fd memory, page_map;
} OpenMemory;

static size_t slot_size(const Peek *peek)
{
    return sizeof(Slot) + (peek->size / 16 + 1) * 16;
}

static unsigned peek_hash(const void *key)
{
    const Peek *peek = key;
    return hash_add(g_str_hash(peek->file) + peek->pid, peek->address);
}

static gboolean peek_equal(const void *first, const void *second)
{
    const Peek *a = first, *b = second;
    return a->pid == b->pid && a->address == b->address && a->size == b->size &&
           g_str_equal(a->file, b->file);
}

Peeks *peeks_new(void)
{
    Peeks *peeks = g_new0(Peeks, 1);
    peeks->requests = g_ptr_array_new();
    peeks->distinct = g_hash_table_new_full(peek_hash, peek_equal, g_free, NULL);
    return peeks;
}

void peeks_free(Peeks *peeks)
{
    g_ptr_array_unref(peeks->requests);
    g_hash_table_unref(peeks->distinct);
    child_job_clear(&peeks->job);
    g_free(peeks);
}

static const Peek *add(Peeks *peeks, const Peek *wanted)
{
    Peek *peek = g_hash_table_lookup(peeks->distinct, wanted);
    if (peek)
        return peek;
    peek = g_memdup2(wanted, sizeof *wanted);
    g_hash_table_add(peeks->distinct, peek);
    if (peeks->job.size + slot_size(peek) <= MOST_BYTES) {
        peeks->job.size += slot_size(peek);
        g_ptr_array_add(peeks->requests, peek);
    }
    return peek;
}

const Peek *peek_memory(Peeks *peeks, pid_t pid, pid_t tid, uint64_t address, size_t size)
{
    return add(peeks, &(Peek){pid, tid, "mem", address, size, NULL});
}

const Peek *peek_file(Peeks *peeks, pid_t pid, pid_t tid, const char *file, size_t most)
{
    Peek wanted = {.pid = pid, .tid = tid, .size = most};
    g_strlcpy(wanted.file, file, sizeof wanted.file);
    return add(peeks, &wanted);
}

/* To fault a page in from a dead mount would hold the target's mmap_lock for good. */
static bool page_is_absent(Fd page_map, uint64_t page)
{
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    uint64_t entry;
    return pread(page_map, &entry, sizeof entry, page * sizeof entry) == sizeof entry &&
           !(entry & present_or_swapped);
}

static bool read_memory(OpenMemory *open, const Peek *peek, char *bytes)
{
    if (open->pid != peek->pid) {
        fd_close(&open->memory);
        fd_close(&open->page_map);
        *open = (OpenMemory){peek->pid, proc_open(peek->pid, peek->tid, "mem", O_RDONLY),
                             proc_open(peek->pid, peek->tid, "pagemap", O_RDONLY)};
    }
    const size_t page_size = getpagesize();
    bool any = false;
    for (size_t done = 0, step; done < peek->size; done += step) {
        uint64_t address = peek->address + done;
        step = MIN(peek->size - done, page_size - address % page_size);
        if (!page_is_absent(open->page_map, address / page_size))
            any |= pread(open->memory, bytes + done, step, address) > 0;
    }
    return any;
}

static bool read_file(const Peek *peek, char *bytes)
{
    g_auto(Fd) fd = proc_open(peek->pid, peek->tid, peek->file, O_RDONLY);
    size_t done = 0;
    for (ssize_t got; done < peek->size && (got = read(fd, bytes + done, peek->size - done)) > 0;)
        done += got;
    return done > 0;
}

static void read_all(const void *input, void *results)
{
    const GPtrArray *requests = input;
    OpenMemory open = {0, -1, -1};
    char *at = results;
    for (unsigned i = 0; i < requests->len; at += slot_size(requests->pdata[i++])) {
        const Peek *peek = requests->pdata[i];
        Slot *slot = (Slot *)at;
        slot->read = g_str_equal(peek->file, "mem") ? read_memory(&open, peek, slot->bytes)
                                                    : read_file(peek, slot->bytes);
    }
}

bool peeks_run(Peeks *peeks, int patience_ms)
{
    GPtrArray *requests = peeks->requests;
    if (!requests->len)
        return true;
    peeks->job = child_job_run(read_all, requests, peeks->job.size, patience_ms);
    const char *at = peeks->job.results;
    for (unsigned i = 0; i < requests->len; at += slot_size(requests->pdata[i++])) {
        const Slot *slot = (const Slot *)at;
        ((Peek *)requests->pdata[i])->bytes = slot->read ? slot->bytes : NULL;
    }
    return peeks->job.finished;
}
