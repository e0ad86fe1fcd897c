#include "diagnose/wait_label.h"

#include "arch/lock_layout.h"
#include "arch/syscalls.h"
#include "base/budget.h"
#include "base/clock.h"
#include "diagnose/splice.h"
#include "diagnose/stack_clues.h"
#include "diagnose/variable.h"
#include "procfs/proc.h"
#include "procfs/sockets.h"

#include <limits.h>

enum {
    MOST_LABELS = 1000, /* further files and peers share one label for each kind */
    MOST_CACHED = 16384,
    /* Listing sockets may take a fiftieth of the time, and run this far ahead of its allowance. */
    LISTING_PERCENT = 2,
    LISTING_BURST_MS = 100,
};

struct WaitLabeler {
    Symbolizer *symbolizer;
    GHashTable *labels;        /* those given out since the limit was last reset */
    GHashTable *socket_labels; /* by inode, which the kernel does not reuse */
    SocketTable *sockets;      /* the latest listing, or NULL */
    Budget listing;
    GHashTable *heap_locks; /* their names, by process and address */
};

WaitLabeler *wait_labeler_new(Symbolizer *symbolizer)
{
    WaitLabeler *labeler = g_new0(WaitLabeler, 1);
    labeler->symbolizer = symbolizer;
    labeler->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    labeler->socket_labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    labeler->listing = (Budget){LISTING_PERCENT, .burst_ns = LISTING_BURST_MS * NS_PER_MS};
    labeler->heap_locks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return labeler;
}

void wait_labeler_free(WaitLabeler *labeler)
{
    g_hash_table_unref(labeler->labels);
    g_hash_table_unref(labeler->socket_labels);
    g_hash_table_unref(labeler->heap_locks);
    g_clear_pointer(&labeler->sockets, socket_table_free);
    g_free(labeler);
}

void wait_labeler_reset_limit(WaitLabeler *labeler)
{
    g_hash_table_remove_all(labeler->labels);
    g_hash_table_remove_all(labeler->socket_labels);
}

/* Takes `label`, and returns it unless there are too many already. */
static char *within_limit(WaitLabeler *labeler, char *label, const char *others)
{
    if (g_hash_table_contains(labeler->labels, label))
        return label;
    if (g_hash_table_size(labeler->labels) < MOST_LABELS) {
        g_hash_table_add(labeler->labels, g_strdup(label));
        return label;
    }
    g_free(label);
    return g_strdup(others);
}

static char *word_socket(const SocketTable *table, const Socket *socket)
{
    if (socket->kind == SOCKET_UNIX)
        return g_strdup(socket_table_path(table, socket) ?: "Unix socket");
    if (socket->listening)
        return endpoint_text(&socket->local);
    if (socket->remote.port && !socket->incoming)
        return endpoint_text(&socket->remote);
    if (socket->kind == SOCKET_TCP)
        return g_strdup_printf("clients of port %u", socket->local.port);
    if (endpoint_is_ephemeral(&socket->local))
        return g_strdup("UDP socket");
    return g_strdup_printf("UDP port %u", socket->local.port);
}

/* Whether a listing may yet find the socket. A poll's arguments do not hold its number. */
static bool still_open(const TrackedThread *thread)
{
    if (!syscall_has(&thread->call, CALL_ON_DESCRIPTOR))
        return true;
    char link[32];
    proc_read_descriptor(thread->labels.pid, thread->labels.tid, (int)thread->call.args[0], link,
                         sizeof link);
    return g_str_equal(link, thread->descriptor);
}

static bool list_sockets(WaitLabeler *labeler, const TrackedThread *thread)
{
    int64_t now_ns = clock_now_ns();
    if (!budget_allows(&labeler->listing, now_ns) || !still_open(thread))
        return false;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    g_clear_pointer(&labeler->sockets, socket_table_free);
    labeler->sockets = socket_table_read(thread->labels.pid, thread->labels.tid);
    cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    budget_spend(&labeler->listing, now_ns, cpu_ns);
    return true;
}

static char *label_socket(WaitLabeler *labeler, const TrackedThread *thread, uint64_t inode)
{
    const char *cached = g_hash_table_lookup(labeler->socket_labels, GSIZE_TO_POINTER(inode));
    if (cached)
        return g_strdup(cached);
    if (!(labeler->sockets && socket_table_find(labeler->sockets, inode)) &&
        !list_sockets(labeler, thread))
        return g_strdup("socket");

    const Socket *socket = socket_table_find(labeler->sockets, inode);
    char *label = socket ? word_socket(labeler->sockets, socket) : g_strdup("socket");
    label = within_limit(labeler, label, "other sockets");
    if (g_hash_table_size(labeler->socket_labels) >= MOST_CACHED)
        g_hash_table_remove_all(labeler->socket_labels);
    g_hash_table_insert(labeler->socket_labels, GSIZE_TO_POINTER(inode), g_strdup(label));
    return label;
}

static char *label_descriptor(WaitLabeler *labeler, const TrackedThread *thread, const char *link)
{
    uint64_t inode = socket_inode(link);
    if (inode)
        return label_socket(labeler, thread, inode);
    if (link[0] == '/')
        return within_limit(labeler, g_strdup(link), "other files");
    return descriptor_class(link);
}

/* The sampler read the link of the first descriptor, which may not be the one awaited. */
static char *label_splice(WaitLabeler *labeler, const TrackedThread *thread)
{
    pid_t pid = thread->labels.pid, tid = thread->labels.tid;
    int descriptor = splice_awaited_end(pid, tid, &thread->call).descriptor;
    char link[PATH_MAX] = "";
    if (descriptor != (int)thread->call.args[0] && still_open(thread))
        proc_read_descriptor(pid, tid, descriptor, link, sizeof link);
    return label_descriptor(labeler, thread, link[0] ? link : thread->descriptor);
}

/* Addresses differ from run to run, so a lock on the heap goes by a function that waits for it.
 * Of several it takes the first in the alphabet, so that it does not matter which came first. */
static char *label_heap_lock(WaitLabeler *labeler, const TrackedThread *thread, uint64_t address)
{
    const char *user = stack_lock_user(thread->path);
    char *key = g_strdup_printf("%d %ju", thread->labels.pid, (uintmax_t)address);
    const char *known = g_hash_table_lookup(labeler->heap_locks, key);
    char *name = g_strdup(known && (!user || strcmp(known, user) < 0) ? known : user);
    if (g_hash_table_size(labeler->heap_locks) >= MOST_CACHED)
        g_hash_table_remove_all(labeler->heap_locks);
    g_hash_table_insert(labeler->heap_locks, key, name);
    return name ? g_strconcat("lock in ", name, NULL) : g_strdup("lock");
}

static char *label_futex(WaitLabeler *labeler, const TrackedThread *thread, uint64_t address)
{
    const char *variable = variable_at(labeler->symbolizer, thread->space, address).name;
    if (variable)
        return within_limit(labeler, g_strdup(variable), "other locks");
    if (wait_kind_is_lock(stack_futex_kind(thread->path)))
        return within_limit(labeler, label_heap_lock(labeler, thread, address), "other locks");
    return NULL;
}

char *wait_label(void *context, const TrackedThread *thread)
{
    WaitLabeler *labeler = context;
    RuntimeWait known =
        runtime_explain_wait(thread->runtime, thread->labels.tid, &thread->call, false);
    if (known.name[0])
        return within_limit(labeler, g_strdup(known.name), "other locks");
    if (known.kind == RUNTIME_WAIT_LOCK)
        return within_limit(labeler, label_heap_lock(labeler, thread, known.address),
                            "other locks");
    if (thread->descriptor[0] && syscall_info(thread->call.number)->form == FORM_SPLICE)
        return label_splice(labeler, thread);
    if (thread->descriptor[0])
        return label_descriptor(labeler, thread, thread->descriptor);
    uint64_t futex = futex_call_from(&thread->call).address;
    if (futex)
        return label_futex(labeler, thread, futex);
    bool faults = thread->call.number == NO_SYSCALL && thread->pc &&
                  thread->labels.state == STATE_UNINTERRUPTIBLE;
    return faults ? g_strdup("page fault") : NULL;
}
