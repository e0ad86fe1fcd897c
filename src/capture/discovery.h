/* Finds the processes and threads that have come, and forgets those that have gone. */
#pragma once

#include "capture/watch.h"

/* Starts to watch a process, unless it is watched already or has exited. */
void discovery_adopt(Watch *watch, pid_t pid);
/* The same, for a child that a record tells of, even if it has exited. */
void discovery_adopt_forked(WatchedProcess *parent, pid_t pid);
/* The thread that a sample is of, which the reader then knows, even if it has exited. */
WatchedThread *discovery_find_thread(WatchedProcess *process, pid_t tid);
void discovery_rename(WatchedProcess *process, const char *name);
void discovery_adopt_child(Watch *watch, pid_t child, bool of_wcprof);
/* Adopts the children of the thread with these files. */
void discovery_adopt_children(Watch *watch, ThreadFiles *files);

/* Forgets the active threads that are marked as gone. */
void discovery_bury_threads(WatchedProcess *process);
/* Makes new threads active. It lists them only when their number is not the known one. */
void discovery_find_threads(WatchedProcess *process);
/* Forgets the processes that have no thread left. */
void discovery_bury_processes(Watch *watch);

void discovery_free_process(void *data);
