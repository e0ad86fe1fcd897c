/* The two ways in which the kernel lists sockets. Each adds Sockets to an array, until a deadline.
 */
#pragma once

#include "procfs/sockets.h"

/* sock_diag is some thirty times cheaper, and alone knows a Unix socket's peer. It fails where its
 * module is missing, and without privilege in another namespace. */
bool sockets_from_diag(pid_t pid, pid_t tid, SocketKind kind, int64_t deadline_ns, GArray *sockets);
void sockets_from_proc(pid_t pid, pid_t tid, SocketKind kind, int64_t deadline_ns, GArray *sockets);

/* Decodes a line of /proc/PID/net/tcp and its kin. */
bool socket_parse_line(const char *line, SocketKind kind, Socket *socket);
