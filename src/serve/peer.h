/* Who is at the other end of a connection on this machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The owner of the socket that a connected TCP socket talks to. */
bool peer_find_owner(int fd, uid_t *owner, GError **error);
