/* Notices that a library on a stack is no longer the one that the mappings show. One that is loaded
 * where another was just unloaded changes nothing else that can be polled. */
#pragma once

#include "capture/memory.h"

enum {
    MAX_SEEN_LIBRARIES = 8
};

typedef struct {
    uint64_t address;
    unsigned mark; /* stands for the file and its place */
    bool by_path;
} SeenLibrary;

/* What was mapped at a few code addresses of one stack. Plain data. */
typedef struct {
    size_t count;
    SeenLibrary libraries[MAX_SEEN_LIBRARIES];
} SeenLibraries;

/* `program` is an address in the main program's code. */
bool library_can_be_unloaded(const Mapping *mapping, uint64_t program);

/* Ask while the thread is blocked or stopped, which keeps the code on its stack in place. If it
 * needs the process's maps file, it opens that as `maps_fd`, which the caller may keep. */
SeenLibraries libraries_look(const Memory *memory, int *maps_fd, pid_t tid,
                             const Snapshot *snapshot);
/* Whether the mappings show these libraries, once they have been read again if need be and if
 * that is affordable. */
bool libraries_confirm(Memory *memory, pid_t tid, const SeenLibraries *seen);
