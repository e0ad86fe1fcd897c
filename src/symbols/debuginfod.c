#include "symbols/debuginfod.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "isolate/worker.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/socket.h>

/* Loaded on demand: with curl and TLS behind it, it would slow every start of wcprof. */
#define LIBRARY "libdebuginfod.so.1"

enum {
    STALL_S = 10,
    CHECK_MS = 100,
    CLEAN_UP_MS = 1200, /* the library looks up from a download once a second */
};

typedef struct Session Session;
typedef int ProgressFunction(Session *session, long done, long total);

/* From the worker. */
typedef struct {
    bool is_over;
    long done, total; /* in bytes; 0 if unknown */
    char path[PATH_MAX];
} Report;

typedef struct {
    char *build_id, *name;
    Download state;
} Request;

struct Debuginfod {
    void (*on_progress)(const char *message);
    Worker worker;
    GHashTable *requests; /* by build id */
    GQueue waiting;       /* the first is with the worker */
    Report progress;
    int64_t moved_ns, told_ns;
};

static void *library_function(const char *name)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    return library ? dlsym(library, name) : NULL;
}

/* Until a server has answered, the library counts its own rounds in `done`. */
static int report_progress(Session *session, long done, long total)
{
    static int64_t reported_ns;
    const char *(*get_url)(Session *) = library_function("debuginfod_get_url");
    if (get_url(session) && clock_now_ns() - reported_ns > CHECK_MS * NS_PER_MS) {
        reported_ns = clock_now_ns();
        message_send(WORKER_SOCKET, &(Report){.done = done, total}, offsetof(Report, path), -1);
    }
    return worker_has_news(&(Worker){.socket = WORKER_SOCKET}, 0); /* wcprof has hung up */
}

static void serve_downloads(G_GNUC_UNUSED void *unused)
{
    Session *(*begin)(void) = library_function("debuginfod_begin");
    void (*watch)(Session *, ProgressFunction *) = library_function("debuginfod_set_progressfn");
    int (*find)(Session *, const char *, int, char **) =
        library_function("debuginfod_find_debuginfo");
    Session *session = begin();
    if (!session)
        return;
    watch(session, report_progress);
    for (char build_id[PATH_MAX];
         message_receive(WORKER_SOCKET, build_id, sizeof build_id, NULL);) {
        Report report = {.is_over = true};
        g_autofree char *path = NULL;
        g_auto(Fd) fd = find(session, build_id, 0, &path);
        if (fd >= 0)
            g_strlcpy(report.path, path, sizeof report.path);
        message_send(WORKER_SOCKET, &report, sizeof report, -1);
    }
}

G_GNUC_PRINTF(2, 3) static void tell(const Debuginfod *client, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *printable = text_printable(message);
    if (client->on_progress)
        client->on_progress(printable);
}

static void request_free(void *data)
{
    g_autofree Request *request = data;
    g_free(request->build_id);
    g_free(request->name);
    g_free((char *)request->state.path);
}

Debuginfod *debuginfod_new(void (*on_progress)(const char *message))
{
    g_autofree Debuginfod *client = g_new0(Debuginfod, 1);
    client->on_progress = on_progress;
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers) {
        tell(client, "--debuginfod has no server to ask: set DEBUGINFOD_URLS");
        return NULL;
    }
    if (!library_function("debuginfod_get_url")) {
        tell(client, "--debuginfod needs " LIBRARY
                     ": install elfutils' debuginfod client. The static build cannot use it");
        return NULL;
    }
    worker_start(&client->worker, "wcprof-download", serve_downloads, NULL);
    client->requests = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, request_free);
    return g_steal_pointer(&client);
}

/* The worker gets a moment to remove a part of a file from the cache. */
static void end_worker(Debuginfod *client)
{
    Worker *worker = &client->worker;
    if (worker->pid && client->progress.done && !shutdown(worker->socket, SHUT_WR))
        while (worker_has_news(worker, CLEAN_UP_MS) &&
               message_receive(worker->socket, &(char){0}, 1, NULL))
            continue;
    worker_end(worker);
    for (Request *request; (request = g_queue_pop_head(&client->waiting));)
        request->state.is_over = true;
}

void debuginfod_free(Debuginfod *client)
{
    end_worker(client);
    g_hash_table_unref(client->requests);
    g_free(client);
}

static void begin_next(Debuginfod *client)
{
    const Request *request = g_queue_peek_head(&client->waiting);
    client->progress = (Report){0};
    client->moved_ns = client->told_ns = clock_now_ns();
    if (request)
        message_send(client->worker.socket, request->build_id, strlen(request->build_id) + 1, -1);
}

static void give_up(Debuginfod *client)
{
    const Request *request = g_queue_peek_head(&client->waiting);
    tell(client, "gave up on debuginfod at %s; using local symbols only", request->name);
    end_worker(client);
}

void debuginfod_tend(Debuginfod *client)
{
    while (client->waiting.length && worker_has_news(&client->worker, 0)) {
        Report report = {0};
        if (!message_receive(client->worker.socket, &report, sizeof report, NULL)) {
            give_up(client);
        } else if (report.is_over) {
            Request *request = g_queue_pop_head(&client->waiting);
            request->state = (Download){true, *report.path ? g_strdup(report.path) : NULL};
            begin_next(client);
        } else if (report.done != client->progress.done) {
            client->progress = report;
            client->moved_ns = clock_now_ns();
        }
    }
    if (client->waiting.length && clock_now_ns() - client->moved_ns > STALL_S * NS_PER_S)
        give_up(client);
}

static void tell_progress(Debuginfod *client)
{
    const Request *request = g_queue_peek_head(&client->waiting);
    double done = (double)client->progress.done, total = (double)client->progress.total;
    client->told_ns = clock_now_ns();
    if (total > 0)
        tell(client, "downloading symbols for %s: %.0f%% of %.1f MB", request->name,
             100 * done / total, total / 1e6);
    else if (done > 0)
        tell(client, "downloading symbols for %s: %.1f MB so far", request->name, done / 1e6);
    else
        tell(client, "asking debuginfod for the symbols of %s", request->name);
}

Download debuginfod_fetch(Debuginfod *client, const char *build_id, const char *name, bool patient)
{
    Request *request = g_hash_table_lookup(client->requests, build_id);
    if (!request) {
        request = g_new(Request, 1);
        *request = (Request){g_strdup(build_id), g_strdup(name), {.is_over = !client->worker.pid}};
        g_hash_table_insert(client->requests, request->build_id, request);
        if (client->worker.pid)
            g_queue_push_tail(&client->waiting, request);
        if (client->worker.pid && client->waiting.length == 1)
            begin_next(client);
    }
    while (patient && !request->state.is_over) {
        if (user_has_interrupted())
            give_up(client);
        else if (clock_now_ns() - client->told_ns > NS_PER_S)
            tell_progress(client);
        else
            worker_has_news(&client->worker, CHECK_MS);
        debuginfod_tend(client);
    }
    return request->state;
}
