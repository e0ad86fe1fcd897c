/* Ids in a process's memory and arguments are those of its own PID namespace. These find the id
 * that wcprof sees. */
#pragma once

#include "diagnose/gather/lookups.h"

/* Of one of its live threads, or of one of its children; or 0. */
pid_t process_find_thread(ProcessCache *process, pid_t inner_id);
pid_t process_find_child(ProcessCache *process, pid_t inner_id);

typedef struct {
    pid_t pid, tid;
} ThreadId;

/* The ThreadIds of the live threads that know themselves by this id, in any PID namespace. */
GArray *threads_with_inner_id(pid_t inner_id);
