/* Reads many small pieces of a process's memory, with one system call for those that lie close. */
#pragma once

#include "isolate/remote_memory.h"

/* Points each `buffer` into the result, which the caller frees, and sets `copied` to all or 0. */
void *read_scattered(RemoteMemory *memory, RemoteRead *pieces, size_t count);
