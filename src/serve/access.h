/* Where wcprof serve listens, and whom it answers. */
#pragma once

#include "session/options.h"

#include <event2/http.h>
#include <netdb.h>

typedef struct {
    char *host; /* as the user named it */
    struct addrinfo *address;
    char *token_digest; /* NULL if no token is demanded */
} ServeAccess;

/* Reads --listen and --token-file. Clear it whether or not this succeeds. */
bool serve_access_init(ServeAccess *access, const Options *options, GError **error);
void serve_access_clear(ServeAccess *access);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ServeAccess, serve_access_clear)

/* Whether a web page made a browser send it, perhaps through a name rebound to loopback. */
bool serve_access_is_foreign(const ServeAccess *access, struct evhttp_request *request);
/* Without a token, only wcprof's own user, root and whoever ran it through sudo may ask. */
bool serve_access_check_user(const ServeAccess *access, struct evhttp_request *request,
                             GError **error);
bool serve_access_is_authorized(const ServeAccess *access, struct evhttp_request *request);
