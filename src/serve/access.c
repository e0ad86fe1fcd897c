#include "serve/access.h"

#include "base/error.h"
#include "base/sudo.h"
#include "base/values.h"
#include "serve/peer.h"

#include <event2/bufferevent.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_TOKEN_SIZE = 4096
};

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* An IPv6 address stands in brackets. */
static char *bare_host(const char *text, size_t length)
{
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    return g_strstrip(bracketed ? g_strndup(text + 1, length - 2) : g_strndup(text, length));
}

static bool resolve(ServeAccess *access, const char *listen, GError **error)
{
    const char *colon = strrchr(listen, ':');
    int port;
    bool lacks_brackets = colon && colon != strchr(listen, ':') && colon[-1] != ']';
    if (strchr(listen, '/') || lacks_brackets ||
        !value_parse_number("", colon ? colon + 1 : listen, "", 0, UINT16_MAX, &port, NULL))
        return fail_usage(error,
                          "--listen takes a port up to 65535, after a host if any, such as 6060, "
                          "10.0.0.5:6060 or [::1]:6060, not '%s'",
                          listen);
    access->host = bare_host(listen, colon ? colon - listen : 0);
    const char *host = access->host;
    if (!*host || !g_ascii_strcasecmp(host, "localhost"))
        host = "127.0.0.1";
    else if (g_str_equal(host, "*"))
        host = "0.0.0.0";
    g_autofree char *service = g_strdup_printf("%d", port);
    int code = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                           &access->address);
    return !code || fail(error, "cannot listen on '%s': %s", access->host, gai_strerror(code));
}

/* Digests are compared, so the time that a comparison takes says nothing of the token. */
static char *digest_of(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!g_ascii_isgraph(*at))
            return false;
    return *text;
}

static bool read_token(ServeAccess *access, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    char text[MAX_TOKEN_SIZE + 2] = "";
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    bool was_read = (file && !ferror(file)) || fail_errno(error, "cannot read %s", path);
    if (file)
        fclose(file);
    if (!was_read)
        return false;
    if (size > MAX_TOKEN_SIZE || strlen(text) < size || !is_token(g_strstrip(text)))
        return fail(error,
                    "%s must hold one token of up to %d visible ASCII characters. Make one with: "
                    "head -c 24 /dev/urandom | base64",
                    path, MAX_TOKEN_SIZE);
    access->token_digest = digest_of(text);
    return true;
}

bool serve_access_init(ServeAccess *access, const Options *options, GError **error)
{
    *access = (ServeAccess){0};
    if (!resolve(access, options->listen, error))
        return false;
    if (options->token_file)
        return read_token(access, options->token_file, error);
    return is_loopback(access->address->ai_addr) ||
           fail_usage(error,
                      "other machines can reach %s, so it needs --token-file. To stay on "
                      "loopback, give only a port",
                      access->host);
}

void serve_access_clear(ServeAccess *access)
{
    g_free(access->host);
    g_clear_pointer(&access->address, freeaddrinfo);
    g_free(access->token_digest);
}

/* Any port will do, since a tunnel changes it. */
static bool is_own_host(const ServeAccess *access, const char *host)
{
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    if (!evutil_parse_sockaddr_port(host, address, &(int){sizeof storage}))
        return is_loopback(address);
    return !g_ascii_strcasecmp(host, "localhost") ||
           (*host && !g_ascii_strcasecmp(host, access->host));
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name) ?: "";
}

bool serve_access_is_foreign(const ServeAccess *access, struct evhttp_request *request)
{
    const char *host = evhttp_request_get_host(request);
    return g_str_equal(header_of(request, "Sec-Fetch-Site"), "cross-site") ||
           (host && is_loopback(access->address->ai_addr) && !is_own_host(access, host));
}

static bool is_trusted(uid_t user)
{
    return !user || user == geteuid() || is_sudo_user(user);
}

bool serve_access_check_user(const ServeAccess *access, struct evhttp_request *request,
                             GError **error)
{
    if (access->token_digest)
        return true;
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    uid_t user;
    if (!peer_find_owner(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), &user,
                         error))
        return false;
    return is_trusted(user) || fail(error, "this wcprof does not serve user %u", user);
}

bool serve_access_is_authorized(const ServeAccess *access, struct evhttp_request *request)
{
    static const char scheme[] = "Bearer ";
    if (!access->token_digest)
        return true;
    const char *header = header_of(request, "Authorization");
    if (g_ascii_strncasecmp(header, scheme, strlen(scheme)))
        return false;
    g_autofree char *token = g_strstrip(g_strdup(header + strlen(scheme)));
    g_autofree char *digest = digest_of(token);
    return g_str_equal(digest, access->token_digest);
}
