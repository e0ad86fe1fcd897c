#include "procfs/sockets.h"

#include "base/clock.h"
#include "procfs/socket_sources.h"

#include <arpa/inet.h>

enum {
    FIRST_EPHEMERAL_PORT = 32768
};

struct SocketTable {
    GArray *sockets;
    GHashTable *by_inode;
    bool from_diag[SOCKET_UNIX + 1];
};

static void socket_clear(void *socket)
{
    g_free(((Socket *)socket)->path);
}

static bool endpoint_equal(const Endpoint *a, const Endpoint *b)
{
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

static unsigned connection_hash(const void *key)
{
    const Socket *socket = key;
    return (socket->local.port * 65599U + socket->remote.port) ^
           socket->remote.address.s6_addr32[3];
}

static gboolean connection_equal(const void *first, const void *second)
{
    const Socket *a = first, *b = second;
    return a->kind == b->kind && endpoint_equal(&a->local, &b->local) &&
           endpoint_equal(&a->remote, &b->remote);
}

static void relate_connections(GArray *sockets)
{
    g_autoptr(GHashTable) connections = g_hash_table_new(connection_hash, connection_equal);
    g_autofree bool *listened_on = g_new0(bool, UINT16_MAX + 1);
    for (unsigned i = 0; i < sockets->len; i++) {
        Socket *socket = &g_array_index(sockets, Socket, i);
        listened_on[socket->local.port] |= socket->listening;
        if (socket->remote.port)
            g_hash_table_add(connections, socket);
    }
    for (unsigned i = 0; i < sockets->len; i++) {
        Socket *socket = &g_array_index(sockets, Socket, i);
        if (socket->kind == SOCKET_UNIX)
            socket->incoming = socket->path && !socket->listening;
        if (!socket->remote.port)
            continue;
        Socket mirror = {.kind = socket->kind, .local = socket->remote, .remote = socket->local};
        const Socket *peer = g_hash_table_lookup(connections, &mirror);
        socket->peer_inode = peer ? peer->inode : 0;
        /* The listener may be closed by now; the ports then tell. */
        socket->incoming =
            (socket->kind == SOCKET_TCP && listened_on[socket->local.port]) ||
            (endpoint_is_ephemeral(&socket->remote) && !endpoint_is_ephemeral(&socket->local));
    }
}

SocketTable *socket_table_read(pid_t pid, pid_t tid)
{
    SocketTable *table = g_new(SocketTable, 1);
    table->sockets = g_array_new(FALSE, FALSE, sizeof(Socket));
    g_array_set_clear_func(table->sockets, socket_clear);
    int64_t deadline_ns = clock_now_ns() + NS_PER_S;
    for (SocketKind kind = SOCKET_TCP; kind <= SOCKET_UNIX; kind++) {
        table->from_diag[kind] = sockets_from_diag(pid, tid, kind, deadline_ns, table->sockets);
        if (!table->from_diag[kind])
            sockets_from_proc(pid, tid, kind, deadline_ns, table->sockets);
    }
    relate_connections(table->sockets);

    table->by_inode = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < table->sockets->len; i++) {
        Socket *socket = &g_array_index(table->sockets, Socket, i);
        if (socket->inode)
            g_hash_table_insert(table->by_inode, &socket->inode, socket);
    }
    return table;
}

void socket_table_free(SocketTable *table)
{
    g_hash_table_unref(table->by_inode);
    g_array_unref(table->sockets);
    g_free(table);
}

bool socket_table_knows_unix_peers(const SocketTable *table)
{
    return table->from_diag[SOCKET_UNIX];
}

const Socket *socket_table_find(const SocketTable *table, uint64_t inode)
{
    return g_hash_table_lookup(table->by_inode, &inode);
}

const char *socket_table_path(const SocketTable *table, const Socket *socket)
{
    const Socket *peer = socket_table_find(table, socket->peer_inode);
    return socket->path || !peer ? socket->path : peer->path;
}

uint64_t socket_inode(const char *link)
{
    static const char prefix[] = "socket:[";
    return g_str_has_prefix(link, prefix) ? g_ascii_strtoull(link + strlen(prefix), NULL, 10) : 0;
}

char *endpoint_text(const Endpoint *endpoint)
{
    char address[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(&endpoint->address))
        return g_strdup_printf(
            "%s:%u", inet_ntop(AF_INET, &endpoint->address.s6_addr32[3], address, sizeof address),
            endpoint->port);
    return g_strdup_printf("[%s]:%u",
                           inet_ntop(AF_INET6, &endpoint->address, address, sizeof address),
                           endpoint->port);
}

bool endpoint_is_ephemeral(const Endpoint *endpoint)
{
    return endpoint->port >= FIRST_EPHEMERAL_PORT;
}
