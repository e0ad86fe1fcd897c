#include "diagnose/gather/connections.h"

#include "base/clock.h"
#include "base/text.h"
#include "diagnose/gather/descriptor_wait.h"

enum {
    /* A replica or a subscriber may never get an answer, but it writes again every second or so. */
    LONG_SILENCE_MS = 1500,
    MOST_DESCRIPTORS = 100000,
};

typedef struct {
    int descriptor;
    const Socket *socket;
    ThreadEvidence *watcher; /* a thread that waits on it, or NULL */
} Connection;

/* Returns NULL if some thread may watch descriptors that /proc does not show. */
static GHashTable *find_watchers(const ProcessEvidence *process)
{
    g_autoptr(GHashTable) watchers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < process->threads->len; i++) {
        ThreadEvidence *thread = process->threads->pdata[i];
        const Wait *wait = &thread->wait;
        if (syscall_info(thread->sampled->call.number)->form == FORM_EVENTS)
            return NULL;
        for (size_t j = 0; j < wait_polled_count(wait); j++)
            g_hash_table_insert(watchers, GINT_TO_POINTER(g_array_index(wait->polled_fds, int, j)),
                                thread);
        if (thread->sampled->descriptor[0])
            g_hash_table_insert(watchers, GINT_TO_POINTER(thread->sampled->call.args[0]), thread);
    }
    return g_steal_pointer(&watchers);
}

static GArray *list_connections(const Inquiry *inquiry, GHashTable *watchers)
{
    GArray *connections = g_array_new(FALSE, FALSE, sizeof(Connection));
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/fd", inquiry->pid, inquiry->tid);
    g_autoptr(GArray) descriptors = proc_list_ids(path);
    for (unsigned i = 0; i < MIN(descriptors->len, MOST_DESCRIPTORS); i++) {
        int descriptor = g_array_index(descriptors, int, i);
        char link[32];
        proc_read_descriptor(inquiry->pid, inquiry->tid, descriptor, link, sizeof link);
        Connection connection = {descriptor, inquiry_socket(inquiry, link),
                                 g_hash_table_lookup(watchers, GINT_TO_POINTER(descriptor))};
        if (connection.socket)
            g_array_append_val(connections, connection);
    }
    return connections;
}

static bool is_held_alone(const Inquiry *inquiry, const Socket *socket)
{
    g_autofree char *link = g_strdup_printf("socket:[%ju]", (uintmax_t)socket->inode);
    g_autoptr(GArray) files = open_files_find(lookups_open_files(inquiry->lookups), link);
    return files->len == 1;
}

static bool client_spoke_last(const Socket *socket)
{
    return socket->incoming && socket->last_speaker == SPEAKER_REMOTE;
}

static const char *word_unserved(const Inquiry *inquiry, const Connection *connection)
{
    Evidence *evidence = inquiry->lookups->evidence;
    const Socket *socket = connection->socket;
    if (socket->kind == SOCKET_UNIX)
        return socket->incoming && !connection->watcher && is_held_alone(inquiry, socket)
                   ? evidence_text(evidence, "no thread listens to a client of %s", socket->path)
                   : NULL;
    g_autofree char *local = endpoint_text(&socket->local);
    if (socket->listening && socket->unread && !connection->watcher)
        return evidence_text(evidence, "%u connection%s to %s %s not been accepted", socket->unread,
                             socket->unread > 1 ? "s" : "", local,
                             socket->unread > 1 ? "have" : "has");
    if (!client_spoke_last(socket) || (connection->watcher ? socket->silent_ms < LONG_SILENCE_MS
                                                           : !is_held_alone(inquiry, socket)))
        return NULL;
    g_autofree char *remote = endpoint_text(&socket->remote);
    return evidence_text(evidence, "client %s of %s has had no answer for %s", remote, local,
                         text_duration(socket->silent_ms * NS_PER_MS).text);
}

static bool awaits_answer(const Connection *connection)
{
    const Socket *socket = connection->socket;
    return connection->watcher && connection->watcher->wait.kind == WAIT_POLL &&
           !socket->incoming && (socket->connecting || socket->last_speaker == SPEAKER_LOCAL);
}

static void make_wait_for_answer(const Inquiry *inquiry, const Connection *oldest, unsigned count)
{
    ThreadEvidence *thread = oldest->watcher;
    Wait *wait = &thread->wait;
    Wait answer = {.timeout = wait->timeout, .polled_fds = g_steal_pointer(&wait->polled_fds)};
    g_autofree char *link = g_strdup_printf("socket:[%ju]", (uintmax_t)oldest->socket->inode);
    describe_descriptor(inquiry, oldest->descriptor, link, false, &answer);
    answer.verb = oldest->socket->connecting ? "wait to connect to" : "wait for an answer from";
    answer.conclusive = false;
    answer.age_ns = oldest->socket->silent_ms * NS_PER_MS;
    if (count > 1)
        answer.remark =
            g_strdup_printf("and on %u more connection%s", count - 1, count > 2 ? "s" : "");
    wait_clear(wait);
    *wait = answer;
}

static void mark_awaited_answers(const Inquiry *inquiry, const GArray *connections)
{
    g_autoptr(GHashTable) oldest = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < connections->len; i++) {
        Connection *connection = &g_array_index(connections, Connection, i);
        if (!awaits_answer(connection))
            continue;
        const Connection *older = g_hash_table_lookup(oldest, connection->watcher);
        if (!older || older->socket->silent_ms < connection->socket->silent_ms)
            g_hash_table_insert(oldest, connection->watcher, connection);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, connection->watcher));
        g_hash_table_insert(counts, connection->watcher, GUINT_TO_POINTER(count + 1));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, oldest);
    for (void *thread, *connection; g_hash_table_iter_next(&each, &thread, &connection);)
        make_wait_for_answer(inquiry, connection,
                             GPOINTER_TO_UINT(g_hash_table_lookup(counts, thread)));
}

void examine_connections(Lookups *lookups, ProcessEvidence *process)
{
    g_autoptr(GHashTable) watchers = find_watchers(process);
    if (!watchers)
        return;
    Inquiry inquiry = {lookups, lookups_process(lookups, process->pid, process->tid), process,
                       .pid = process->pid, .tid = process->tid};
    g_autoptr(GArray) connections = list_connections(&inquiry, watchers);
    bool serves = false, owes_answer = false;
    for (unsigned i = 0; i < connections->len; i++) {
        const Connection *connection = &g_array_index(connections, Connection, i);
        serves |= connection->socket->listening;
        owes_answer |= client_spoke_last(connection->socket) ||
                       (connection->socket->incoming && connection->socket->kind == SOCKET_UNIX);
        if (!process->unserved)
            process->unserved = word_unserved(&inquiry, connection);
    }
    /* A server that owes nobody an answer may be sending logs, which get none. */
    if (owes_answer || !serves)
        mark_awaited_answers(&inquiry, connections);
}
