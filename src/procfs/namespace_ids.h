/* A thread has an id in each PID namespace that it is in. Its memory holds the innermost. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Of pid_t, from wcprof's namespace inwards; empty unless the thread lives. */
GArray *proc_read_namespace_ids(pid_t pid, pid_t tid);
/* The last of them, or 0. */
pid_t proc_read_inner_id(pid_t pid, pid_t tid);
