/* Finds the processes whose memory is locked up. Reading it would hold the sampler, and with it all
 * other processes, for as long as the jam lasts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Asks through a child that can be abandoned. */
bool jammed_memory_answers(pid_t pid, pid_t tid, int patience_ms);
/* From each such process's id to that of a thread which waits in the jam. */
GHashTable *jammed_find(const GArray *pids);
