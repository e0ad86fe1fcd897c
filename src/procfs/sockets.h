/* The TCP, UDP and Unix sockets of a network namespace, at one moment. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    SOCKET_TCP,
    SOCKET_UDP,
    SOCKET_UNIX,
} SocketKind;

typedef struct {
    struct in6_addr address; /* IPv4 in its mapped form */
    uint16_t port;           /* 0 if there is none */
} Endpoint;

typedef enum {
    SPEAKER_UNKNOWN,
    SPEAKER_LOCAL,
    SPEAKER_REMOTE,
} Speaker;

typedef struct {
    uint64_t inode;
    uint64_t peer_inode; /* the other end, if it is in this namespace; else 0 */
    SocketKind kind;
    bool listening;
    bool incoming; /* a connection that the other end began */
    bool connecting;
    Speaker last_speaker; /* who sent data last on a TCP connection */
    uint32_t silent_ms;   /* since then */
    uint32_t unread;      /* TCP's bytes or, for its listener, connections that wait */
    Endpoint local, remote;
    char *path; /* of a Unix socket, "@name" if abstract; else NULL. Any bytes. */
} Socket;

typedef struct SocketTable SocketTable;

/* Reads the namespace that a thread is in. What cannot be read within a second is left out. */
SocketTable *socket_table_read(pid_t pid, pid_t tid);
void socket_table_free(SocketTable *table);

/* Only the kernel's unix_diag tells who is at the other end of a Unix socket. */
bool socket_table_knows_unix_peers(const SocketTable *table);
const Socket *socket_table_find(const SocketTable *table, uint64_t inode);
/* The name under which a Unix socket listens or was reached, or NULL. */
const char *socket_table_path(const SocketTable *table, const Socket *socket);

/* The inode in a descriptor's link such as "socket:[123]", or 0. */
uint64_t socket_inode(const char *link);

/* "10.0.0.5:5432" or "[::1]:80". The caller frees it. */
char *endpoint_text(const Endpoint *endpoint);
/* Whether the kernel is likely to have picked the port. */
bool endpoint_is_ephemeral(const Endpoint *endpoint);
