#include "symbols/debuginfod.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"

#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

/* Loaded on demand: with curl and TLS behind it, it would slow every start of wcprof. */
#define LIBRARY "libdebuginfod.so.1"

enum {
    STALL_S = 10,
    LONGEST_DOWNLOAD_S = 300,
};

typedef struct Session Session;
typedef int ProgressFunction(Session *session, long done, long total);

struct Debuginfod {
    Session *session;
    void (*end)(Session *);
    int (*find)(Session *, const char *build_id, int zero_for_hex, char **path);
    void (*on_progress)(const char *message);
    bool given_up;

    /* The download in progress. */
    const char *name;
    long done;
    int64_t begun_ns, moved_ns, told_ns;
};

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

static bool should_go_on(Debuginfod *client, long done, long total)
{
    int64_t now = clock_now_ns();
    if (total > 0 && done != client->done) /* without a total, it counts its own rounds */
        client->moved_ns = now;
    client->done = done;
    if (user_has_interrupted() || now - client->moved_ns > STALL_S * NS_PER_S ||
        now - client->begun_ns > LONGEST_DOWNLOAD_S * NS_PER_S)
        return false;
    if (now - client->told_ns > NS_PER_S) {
        client->told_ns = now;
        if (total > 0)
            tell(client, "downloading symbols for %s: %ld%% of %.1f MB", client->name,
                 100 * done / total, total / 1e6);
        else
            tell(client, "asking debuginfod for the symbols of %s", client->name);
    }
    return true;
}

static void *library_function(const char *name)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    return library ? dlsym(library, name) : NULL;
}

static int on_transfer(Session *session, long done, long total)
{
    void *(*get_user_data)(Session *) = library_function("debuginfod_get_user_data");
    Debuginfod *client = get_user_data(session);
    client->given_up |= !should_go_on(client, done, total);
    return client->given_up;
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
    Session *(*begin)(void) = library_function("debuginfod_begin");
    void (*set_user_data)(Session *, void *) = library_function("debuginfod_set_user_data");
    void (*watch)(Session *, ProgressFunction *) = library_function("debuginfod_set_progressfn");
    client->session = set_user_data ? begin() : NULL;
    if (!client->session) {
        tell(client, "--debuginfod needs " LIBRARY
                     ": install elfutils' debuginfod client. The static build cannot use it");
        return NULL;
    }
    client->find = library_function("debuginfod_find_debuginfo");
    client->end = library_function("debuginfod_end");
    set_user_data(client->session, client);
    watch(client->session, on_transfer);
    return g_steal_pointer(&client);
}

void debuginfod_free(Debuginfod *client)
{
    client->end(client->session);
    g_free(client);
}

char *debuginfod_fetch(Debuginfod *client, const char *build_id, const char *name)
{
    if (client->given_up)
        return NULL;
    client->name = name;
    client->begun_ns = client->moved_ns = client->told_ns = clock_now_ns();
    char *path = NULL;
    int fd = client->find(client->session, build_id, 0, &path);
    if (fd >= 0)
        close(fd);
    else if (client->given_up)
        tell(client, "gave up on debuginfod at %s; using local symbols only", name);
    return fd >= 0 ? path : NULL;
}
