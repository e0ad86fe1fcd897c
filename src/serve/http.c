#include "serve/http.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>

enum {
    MAX_CONNECTIONS = 64,
    MAX_REQUEST_SIZE = 16 << 10,
    SECONDS_TO_ASK = 10,
    SECONDS_TO_READ = 60,
    SECONDS_TO_FINISH = 2,
};

/* libevent cannot answer a request that has not arrived. */
#define BARE_ANSWER(status) "HTTP/1.1 " status "\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

struct HttpServer {
    struct event_base *loop;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *admission;
    struct bufferevent *newcomer; /* accepted, and yet to be admitted */
    GPtrArray *calls;             /* oldest first */
    HttpHandler *handler;
    void *context;
};

/* evhttp shows a connection only with its request. Until then a call knows just the stream. */
struct HttpCall {
    HttpServer *server;
    struct bufferevent *stream;     /* a reference, which keeps its descriptor open */
    struct evhttp_request *request; /* NULL until it has arrived */
    struct evhttp_connection *connection;
    struct event *deadline, *hang_up;
    void (*on_abandon)(void *);
    void *context;
};

static void call_free(HttpCall *call)
{
    g_ptr_array_remove(call->server->calls, call);
    event_free(call->deadline);
    event_free(call->hang_up);
    bufferevent_decref(call->stream);
    g_free(call);
}

static void on_close(G_GNUC_UNUSED struct evhttp_connection *connection, void *data)
{
    HttpCall *call = data;
    if (call->on_abandon)
        call->on_abandon(call->context);
    call_free(call);
}

/* evhttp then reads the end of the stream, and frees its connection if it has not yet. */
static void turn_away(HttpCall *call, const char *answer)
{
    send(bufferevent_getfd(call->stream), answer, strlen(answer), MSG_NOSIGNAL);
    shutdown(bufferevent_getfd(call->stream), SHUT_RDWR);
    call_free(call);
}

static void on_deadline(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    HttpCall *call = data;
    if (call->request)
        evhttp_connection_free(call->connection);
    else
        turn_away(call, BARE_ANSWER("408 Request Timeout"));
}

/* libevent does not read while a request is open, so it would miss the end of the connection. */
static void on_readable(int fd, G_GNUC_UNUSED short what, void *data)
{
    HttpCall *call = data;
    char byte;
    if (recv(fd, &byte, 1, MSG_PEEK) <= 0)
        evhttp_connection_free(call->connection);
}

/* The client that has been slowest to ask gives way, so idle connections lock nobody out. */
static void make_room(HttpServer *server)
{
    for (size_t i = 0; server->calls->len > MAX_CONNECTIONS; i++) {
        HttpCall *call = server->calls->pdata[i];
        if (!call->request)
            turn_away(call, BARE_ANSWER("503 Too Many Connections"));
    }
}

static void admit(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    HttpServer *server = data;
    struct bufferevent *stream = g_steal_pointer(&server->newcomer);
    HttpCall *call = g_new(HttpCall, 1);
    *call = (HttpCall){
        .server = server,
        .stream = stream,
        .deadline = evtimer_new(server->loop, on_deadline, call),
        .hang_up = event_new(server->loop, bufferevent_getfd(stream), EV_READ, on_readable, call),
    };
    evtimer_add(call->deadline, &(struct timeval){.tv_sec = SECONDS_TO_ASK});
    g_ptr_array_add(server->calls, call);
    make_room(server);
    evconnlistener_enable(server->listener);
}

/* Its admission comes next in the loop, before any of its bytes and any other connection. */
static struct bufferevent *on_accept(struct event_base *loop, void *data)
{
    HttpServer *server = data;
    server->newcomer = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_incref(server->newcomer);
    bufferevent_setwatermark(server->newcomer, EV_READ, 0, 2 * MAX_REQUEST_SIZE);
    evconnlistener_disable(server->listener);
    event_active(server->admission, 0, 0);
    return server->newcomer;
}

static void on_request(struct evhttp_request *request, void *data)
{
    HttpServer *server = data;
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    for (size_t i = 0; i < server->calls->len; i++) {
        HttpCall *call = server->calls->pdata[i];
        if (call->stream == evhttp_connection_get_bufferevent(connection)) {
            call->request = request;
            call->connection = connection;
            evhttp_connection_set_closecb(connection, on_close, call);
            server->handler(server->context, call, request);
            return;
        }
    }
    evhttp_send_error(request, STATUS_UNAVAILABLE, NULL); /* it has been turned away */
}

static char *address_text(const struct sockaddr *address, socklen_t size)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

HttpServer *http_server_new(struct event_base *loop, const struct addrinfo *address,
                            HttpHandler *handler, void *context, GError **error)
{
    g_autofree char *shown = address_text(address->ai_addr, address->ai_addrlen);
    struct evconnlistener *listener = evconnlistener_new_bind(
        loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
        address->ai_addr, (int)address->ai_addrlen);
    if (!listener) {
        fail(error, "cannot listen on %s: %s. Choose another with --listen", shown,
             g_strerror(errno));
        return NULL;
    }
    HttpServer *server = g_new(HttpServer, 1);
    *server = (HttpServer){
        .loop = loop,
        .http = evhttp_new(loop),
        .listener = listener,
        .admission = event_new(loop, -1, 0, admit, server),
        .calls = g_ptr_array_new(),
        .handler = handler,
        .context = context,
    };
    evhttp_set_max_headers_size(server->http, MAX_REQUEST_SIZE);
    evhttp_set_max_body_size(server->http, MAX_REQUEST_SIZE);
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);
    evhttp_bind_listener(server->http, listener);
    return server;
}

static bool is_answering(const HttpServer *server)
{
    for (size_t i = 0; i < server->calls->len; i++)
        if (((HttpCall *)server->calls->pdata[i])->request)
            return true;
    return false;
}

void http_server_free(HttpServer *server)
{
    int64_t deadline_ns = clock_now_ns() + SECONDS_TO_FINISH * NS_PER_S;
    while (is_answering(server) && clock_now_ns() < deadline_ns) {
        event_base_loopexit(server->loop, &(struct timeval){.tv_usec = 10000});
        event_base_dispatch(server->loop);
    }
    g_clear_pointer(&server->newcomer, bufferevent_decref);
    evhttp_free(server->http);
    while (server->calls->len)
        call_free(server->calls->pdata[0]);
    event_free(server->admission);
    g_ptr_array_unref(server->calls);
    g_free(server);
}

char *http_server_address(const HttpServer *server)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    getsockname(evconnlistener_get_fd(server->listener), (struct sockaddr *)&address, &size);
    return address_text((struct sockaddr *)&address, size);
}

void http_defer(HttpCall *call, void (*on_abandon)(void *), void *context)
{
    call->on_abandon = on_abandon;
    call->context = context;
    event_del(call->deadline);
    event_add(call->hang_up, NULL);
}

static void add_header(HttpCall *call, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(call->request), name, value);
}

static void answer(HttpCall *call, HttpStatus status, const char *type, const void *body,
                   size_t size)
{
    call->on_abandon = NULL;
    event_del(call->hang_up);
    evtimer_add(call->deadline, &(struct timeval){.tv_sec = SECONDS_TO_READ});
    add_header(call, "Content-Type", type);
    add_header(call, "X-Content-Type-Options", "nosniff");
    add_header(call, "Cache-Control", "no-store");
    add_header(call, "Connection", "close");
    if (evhttp_request_get_command(call->request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(call->request), body, size);
    evhttp_send_reply(call->request, status,
                      status == STATUS_TOO_MANY_REQUESTS ? "Too Many Requests" : NULL, NULL);
}

void http_answer_file(HttpCall *call, const char *name, GBytes *bytes)
{
    g_autofree char *disposition = g_strdup_printf("attachment; filename=\"%s\"", name);
    add_header(call, "Content-Disposition", disposition);
    answer(call, STATUS_OK, "application/octet-stream", g_bytes_get_data(bytes, NULL),
           g_bytes_get_size(bytes));
}

void http_refuse(HttpCall *call, HttpStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(reason);
    g_autofree char *line = g_strconcat(printable, "\n", NULL);
    add_header(call, "X-Go-Pprof", "1"); /* or pprof would not show the reason */
    if (status == STATUS_UNAUTHORIZED)
        add_header(call, "WWW-Authenticate", "Bearer");
    if (status == STATUS_METHOD_NOT_ALLOWED)
        add_header(call, "Allow", "GET");
    answer(call, status, "text/plain; charset=utf-8", line, strlen(line));
}
