#include "base/clock.h"
#include "base/error.h"
#include "base/values.h"
#include "cli/commands.h"
#include "formats/pprof.h"
#include "serve/access.h"
#include "serve/http.h"
#include "session/session.h"

#include <event2/keyvalq_struct.h>

#define PROFILE_PATH "/debug/pprof/profile"

enum {
    MAX_SCRAPES = 16,
    DEFAULT_SECONDS = 30,
    EXTENSION_MS = 50,
    MOST_EXTENSIONS = 40,
    MAX_SECONDS = 3600,
};

typedef struct {
    const Options *options;
    const ServeAccess *access;
    Session *session;
    GPtrArray *scrapes; /* sampling is paused while there is none */
    bool ending;
} Server;

/* An open request for a profile. */
typedef struct {
    Server *server;
    HttpCall *call;
    Filter filter;
    int64_t duration_ns;
    Tally *tally;
    struct event *timer;
    int extensions;
} Scrape;

static void scrape_free(Scrape *scrape)
{
    g_clear_pointer(&scrape->tally, tally_free);
    g_clear_pointer(&scrape->timer, event_free);
    filter_clear(&scrape->filter);
    g_free(scrape);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scrape, scrape_free)

static void withdraw(Scrape *scrape)
{
    Server *server = scrape->server;
    g_ptr_array_remove(server->scrapes, scrape);
    if (!server->scrapes->len && !server->ending)
        session_set_paused(server->session, true);
}

static void abandon(void *scrape)
{
    withdraw(scrape);
    scrape_free(scrape);
}

static void finish(Scrape *scrape)
{
    withdraw(scrape);
    g_autoptr(Profile) profile = session_profile(scrape->server->session, scrape->tally);
    /* Scrapers take a profile with no duration for a snapshot, which cannot be added up. */
    if (profile->facts.duration_ns) {
        g_autoptr(GBytes) bytes = pprof_encode(profile);
        http_answer_file(scrape->call, "wcprof.prof", bytes);
    } else {
        http_refuse(scrape->call, STATUS_UNAVAILABLE,
                    "no sample could be taken. If the process is hung, try: wcprof dump");
    }
    scrape_free(scrape);
}

static void finish_in(Scrape *scrape, int64_t ns)
{
    evtimer_add(scrape->timer, (&(struct timeval){ns / NS_PER_S, ns % NS_PER_S / NS_PER_US}));
}

static void on_time_up(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    Scrape *scrape = data;
    session_catch_up(scrape->server->session);
    /* A short request may fall between two ticks. */
    if (tally_is_empty(scrape->tally) && scrape->extensions++ < MOST_EXTENSIONS)
        finish_in(scrape, EXTENSION_MS * NS_PER_MS);
    else
        finish(scrape);
}

static void start(Scrape *scrape)
{
    Session *session = scrape->server->session;
    session_catch_up(session);
    session_begin_profile(session);
    scrape->tally = tally_new(session_tracker(session), &scrape->filter);
    scrape->timer = evtimer_new(session_loop(session), on_time_up, scrape);
    g_ptr_array_add(scrape->server->scrapes, scrape);
    session_set_paused(session, false);
    finish_in(scrape, scrape->duration_ns);
    http_defer(scrape->call, abandon, scrape);
}

static bool take_parameter(Scrape *scrape, const char *name, const char *value, GError **error)
{
    if (!g_ascii_strcasecmp(name, "seconds"))
        return (value_parse_duration(name, value, 100 * NS_PER_MS, &scrape->duration_ns, NULL) &&
                scrape->duration_ns <= MAX_SECONDS * NS_PER_S) ||
               fail(error, "seconds takes a number from 0.1 to %d, not '%s'", MAX_SECONDS, value);
    if (!g_ascii_strcasecmp(name, "state"))
        return filter_add_states(&scrape->filter, value, error);
    if (g_ascii_strcasecmp(name, "thread"))
        return fail(error, "'%s' is no parameter; choose among seconds, state and thread", name);
    filter_add_thread(&scrape->filter, value);
    return *value || fail(error, "thread takes a name, a glob or an id, and was given none");
}

static bool take_query(Scrape *scrape, const char *query, GError **error)
{
    struct evkeyvalq parameters;
    if (evhttp_parse_query_str(query ?: "", &parameters))
        return fail(error, "write the parameters as in ?seconds=30&state=running");
    bool taken = true;
    for (struct evkeyval *each = parameters.tqh_first; each && taken; each = each->next.tqe_next)
        taken = take_parameter(scrape, each->key, each->value, error);
    evhttp_clear_headers(&parameters);
    return taken;
}

static void on_request(void *data, HttpCall *call, struct evhttp_request *request)
{
    Server *server = data;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    g_autoptr(GError) error = NULL;
    g_autoptr(Scrape) scrape = g_new(Scrape, 1);
    *scrape = (Scrape){server, call, .filter.outer = &server->options->filter,
                       .duration_ns = DEFAULT_SECONDS * NS_PER_S};

    if (serve_access_is_foreign(server->access, request))
        http_refuse(call, STATUS_FORBIDDEN,
                    "this request names another host, or comes from another site's page");
    else if (!serve_access_check_user(server->access, request, &error))
        http_refuse(call, STATUS_FORBIDDEN,
                    "%s. To let others in, start wcprof serve with --token-file", error->message);
    else if (!serve_access_is_authorized(server->access, request))
        http_refuse(call, STATUS_UNAUTHORIZED, "send the token as: Authorization: Bearer TOKEN");
    else if (g_strcmp0(evhttp_uri_get_path(uri), PROFILE_PATH))
        http_refuse(call, STATUS_NOT_FOUND, "wcprof serves only " PROFILE_PATH "?seconds=N");
    else if (evhttp_request_get_command(request) != EVHTTP_REQ_GET)
        http_refuse(call, STATUS_METHOD_NOT_ALLOWED, "use GET");
    else if (!take_query(scrape, evhttp_uri_get_query(uri), &error))
        http_refuse(call, STATUS_BAD_REQUEST, "%s", error->message);
    else if (server->ending)
        http_refuse(call, STATUS_UNAVAILABLE, "wcprof is exiting");
    else if (server->scrapes->len == MAX_SCRAPES)
        http_refuse(call, STATUS_TOO_MANY_REQUESTS,
                    "%d profiles are being taken already; try again later", MAX_SCRAPES);
    else
        start(g_steal_pointer(&scrape));
}

static bool serve(Server *server, GError **error)
{
    Session *session = server->session;
    HttpServer *http =
        http_server_new(session_loop(session), server->access->address, on_request, server, error);
    if (!http)
        return false;
    g_autofree char *address = http_server_address(http);
    if (!server->options->quiet)
        fprintf(stderr, "Serving %s at http://%s" PROFILE_PATH "?seconds=%d\n",
                session_command(session), address, DEFAULT_SECONDS);
    session_set_paused(session, true);
    session_run(session, NULL);

    server->ending = true;
    while (server->scrapes->len)
        finish(server->scrapes->pdata[0]);
    http_server_free(http);
    /* A failure, so that a supervisor starts wcprof again, with the new process's id. */
    return !session_targets_have_exited(session) ||
           fail(error, "%s has exited, so there is nothing left to serve",
                session_command(session));
}

int command_serve(const Options *options, GError **error)
{
    g_auto(ServeAccess) access;
    if (!serve_access_init(&access, options, error))
        return EXIT_FAILURE;
    g_autoptr(GPtrArray) scrapes = g_ptr_array_new();
    Server server = {options, &access, session_open(options, error), scrapes, false};
    if (!server.session)
        return EXIT_FAILURE;
    bool served = serve(&server, error);
    session_close(server.session);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
