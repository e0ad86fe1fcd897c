/* Finds the processes and threads that have come, and forgets those that have gone. */
#pragma once

#include "capture/watch.h"

/* Starts to watch a process, unless it is watched already or has exited. */
void discovery_adopt(Watch *watch, pid_t pid);
/* Adopts the children of the thread with these files. */
void discovery_adopt_children(Watch *watch, ThreadFiles *files);

/* Forgets the active threads that are marked as gone. */
void discovery_bury_threads(WatchedProcess *process);
/* Makes new threads active. It lists them only when their number is not the known one. */
void discovery_find_threads(WatchedProcess *process);
/* Forgets the processes that have no thread left. */
void discovery_bury_processes(Watch *watch);

void discovery_free_process(void *data);
