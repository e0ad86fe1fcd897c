/* libevent's HTTP server, with the limits that it lacks: on the number of connections, and on the
 * time that a client takes in all. A connection carries one request. */
#pragma once

#include <event2/event.h>
#include <event2/http.h>
#include <glib.h>
#include <netdb.h>

typedef struct HttpServer HttpServer;
/* A request and its connection. It is valid until it is answered or abandoned. */
typedef struct HttpCall HttpCall;

typedef enum {
    STATUS_OK = 200,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_UNAVAILABLE = 503,
} HttpStatus;

/* It must answer the call, or defer it. */
typedef void HttpHandler(void *context, HttpCall *call, struct evhttp_request *request);

HttpServer *http_server_new(struct event_base *loop, const struct addrinfo *address,
                            HttpHandler *handler, void *context, GError **error);
/* No call may be deferred. Runs the loop a little longer, for the answers that are on their way. */
void http_server_free(HttpServer *server);
/* Such as "127.0.0.1:6060", with the port that the kernel chose for 0. The caller frees it. */
char *http_server_address(const HttpServer *server);

/* The answer comes later, unless the client hangs up first: that abandons the call. */
void http_defer(HttpCall *call, void (*on_abandon)(void *), void *context);
void http_answer_file(HttpCall *call, const char *name, GBytes *bytes);
void http_refuse(HttpCall *call, HttpStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);
