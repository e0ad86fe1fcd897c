#include "isolate/file_view.h"

#include "base/clock.h"
#include "isolate/worker.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

enum {
    CHUNK_SIZE = 256 << 10,
    SMALLEST_PAGE = 4096,
    LONGEST_FETCH_S = 3,
    RETRY_AFTER_S = 10,
    UNMAP_EVERY_S = 30,
};

typedef struct {
    uint8_t *bytes;  /* what is read */
    uint8_t *source; /* the same pages and one more, for workers to touch; NULL if unguarded */
    size_t size;     /* in whole pages */
    dev_t device;
    bool shows_residency; /* mincore calls every page resident, unless we may write the file */
    bool has_open_chunks, has_holes;
} View;

typedef struct {
    const volatile uint8_t *start;
    size_t size;
} Chunk;

/* Globals, since a signal handler needs them. It takes the lock, so nobody may read a view while
 * holding that. */
static GMutex lock;
static GList *views;
static bool guarding;
static struct sigaction former_action;
static dev_t stalled_device;
static int64_t stalled_until_ns, unmapped_ns;

static bool put_zeros(void *page)
{
    return mmap(page, getpagesize(), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    int saved_errno = errno;
    if (info->si_code != BUS_ADRERR ||
        !put_zeros((void *)((uintptr_t)info->si_addr & -(uintptr_t)getpagesize()))) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

static View *view_at(const void *address)
{
    for (const GList *link = views; link; link = link->next) {
        View *view = link->data;
        if (view->source && (uintptr_t)address - (uintptr_t)view->bytes < view->size)
            return view;
    }
    return NULL;
}

static void touch_pages(void *context)
{
    const Chunk chunk = *(Chunk *)context;
    for (size_t at = 0; at < chunk.size; at += SMALLEST_PAGE)
        (void)chunk.start[at];
}

static bool fetch(const View *view, Chunk chunk)
{
    int64_t now_ns = clock_now_ns();
    if (view->device == stalled_device && now_ns < stalled_until_ns)
        return false;
    Worker worker;
    if (!worker_start_in_own_memory(&worker, "wcprof-pages", touch_pages, &chunk))
        return true; /* which leaves it to chance, as if there were no guard */
    bool done = worker_await(&worker, WORKER_STALL_MS, now_ns + LONGEST_FETCH_S * NS_PER_S);
    worker_end(&worker);
    if (!done) {
        stalled_device = view->device;
        stalled_until_ns = clock_now_ns() + RETRY_AFTER_S * NS_PER_S;
    }
    return done;
}

static bool open_chunk(View *view, size_t offset)
{
    size_t size = MIN(view->size - offset, CHUNK_SIZE), pages = size / getpagesize();
    unsigned char resident[CHUNK_SIZE / SMALLEST_PAGE] = {0};
    if (view->shows_residency)
        mincore(view->source + offset, size, resident);
    bool is_whole =
        !memchr(resident, 0, pages) || fetch(view, (Chunk){view->source + offset, size});
    for (size_t i = 0; !is_whole && i < pages; i++)
        if (!resident[i])
            view->has_holes |= put_zeros(view->bytes + offset + i * getpagesize());
    view->has_open_chunks = true;
    return !mprotect(view->bytes + offset, size, PROT_READ);
}

static void on_access(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    int saved_errno = errno;
    g_mutex_lock(&lock);
    View *view = info->si_code == SEGV_ACCERR ? view_at(info->si_addr) : NULL;
    bool opened = view && open_chunk(view, ((uint8_t *)info->si_addr - view->bytes) & -CHUNK_SIZE);
    g_mutex_unlock(&lock);
    if (!opened) /* the fault comes again */
        sigaction(number, &former_action, NULL);
    if (!opened && info->si_code <= 0) /* it was sent */
        raise(number);
    errno = saved_errno;
}

void file_views_guard(void)
{
    if (!guarding)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_access, .sa_flags = SA_SIGINFO},
                  &former_action);
    guarding = true;
}

static uint8_t *map(int fd, size_t size, int protection)
{
    uint8_t *bytes = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, size, MADV_DONTFORK);
    return bytes;
}

static void view_free(void *data)
{
    g_autofree View *view = data;
    g_mutex_lock(&lock);
    views = g_list_remove(views, view);
    g_mutex_unlock(&lock);
    if (view->bytes)
        munmap(view->bytes, view->size);
    if (view->source)
        munmap(view->source, view->size + getpagesize());
}

GBytes *file_view_new(int fd, size_t size, dev_t device)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    size_t page_size = getpagesize();
    View *view = g_new(View, 1);
    *view = (View){.size = (size + page_size - 1) & -page_size, .device = device};
    view->source = guarding ? map(fd, view->size + page_size, PROT_READ) : NULL;
    view->bytes = map(fd, view->size, view->source ? PROT_NONE : PROT_READ);
    if (!view->bytes) {
        view_free(view);
        return NULL;
    }
    unsigned char past_the_end = 1;
    if (view->source)
        mincore(view->source + view->size, page_size, &past_the_end);
    view->shows_residency = !past_the_end;
    g_mutex_lock(&lock);
    views = g_list_prepend(views, view);
    g_mutex_unlock(&lock);
    return g_bytes_new_with_free_func(view->bytes, size, view_free, view);
}

/* With no old size, mremap makes a second mapping of the same pages. */
static void fill_holes(View *view)
{
    if (view->has_holes)
        mremap(view->source, 0, view->size, MREMAP_MAYMOVE | MREMAP_FIXED, view->bytes);
}

static void close_chunks(View *view)
{
    mprotect(view->bytes, view->size, PROT_NONE);
    view->has_open_chunks = false;
}

void file_views_close_chunks(void)
{
    g_mutex_lock(&lock);
    for (const GList *link = views; link; link = link->next)
        if (((View *)link->data)->has_open_chunks)
            close_chunks(link->data);
    g_mutex_unlock(&lock);
}

/* They stay in the page cache, but a page that was read once would count as wcprof's for good. */
static void unmap_pages(void)
{
    for (const GList *link = views; link; link = link->next) {
        const View *view = link->data;
        madvise(view->bytes, view->size, MADV_DONTNEED);
        if (view->source)
            madvise(view->source, view->size, MADV_DONTNEED);
    }
    unmapped_ns = clock_now_ns();
}

bool file_views_check_again(void)
{
    bool had_holes = false;
    file_views_close_chunks();
    g_mutex_lock(&lock);
    if (clock_now_ns() > unmapped_ns + UNMAP_EVERY_S * NS_PER_S)
        unmap_pages();
    bool may_retry = clock_now_ns() >= stalled_until_ns;
    for (const GList *link = views; link && may_retry; link = link->next) {
        View *view = link->data;
        if (view->has_holes) {
            fill_holes(view);
            close_chunks(view);
            view->has_holes = false;
            had_holes = true;
        }
    }
    g_mutex_unlock(&lock);
    return had_holes;
}

void file_view_lend(GBytes *bytes, bool lent)
{
    g_mutex_lock(&lock);
    for (const GList *link = views; link; link = link->next) {
        View *view = link->data;
        if (view->bytes != g_bytes_get_data(bytes, NULL))
            continue;
        if (lent) {
            fill_holes(view);
            mprotect(view->bytes, view->size, PROT_READ);
        } else if (view->source) {
            close_chunks(view);
        }
        madvise(view->bytes, view->size, lent ? MADV_DOFORK : MADV_DONTFORK);
    }
    g_mutex_unlock(&lock);
}
