/* The surroundings of the threads in a dump, each looked up at most once, when first needed.
 * The scene owns all that it returns. */
#pragma once

#include "diagnose/wait.h"
#include "procfs/open_files.h"
#include "procfs/proc.h"
#include "procfs/sockets.h"
#include "timeline/tracker.h"

typedef struct {
    pid_t pid, tid; /* a live thread, through which to read /proc */
    bool in_dump;
    ThreadStat stat;
    char *freezer; /* the frozen cgroup that it is in, or NULL */
    /* Use the functions below for these. */
    GArray *mounts, *children;
    GHashTable *thread_ids;
    const SocketTable *sockets;
} Process;

typedef struct {
    Symbolizer *symbolizer;
    GArray *own_mounts;
    GHashTable *processes, *socket_tables, *names;
    OpenFiles *open_files;
    /* For the examiners to remember their own results in, by a string. */
    GHashTable *texts, *arrays;
} Scene;

Scene *scene_new(Symbolizer *symbolizer);
void scene_free(Scene *scene);

Process *scene_process(Scene *scene, pid_t pid, pid_t tid);
const OpenFiles *scene_open_files(Scene *scene);
const SocketTable *scene_sockets(Scene *scene, Process *process);
/* Naming the same process twice in a row does nothing. */
void scene_add_party(Scene *scene, Wait *wait, pid_t pid, pid_t tid);

const GArray *process_mounts(Process *process);
const GArray *process_children(Process *process);
/* Ids in a process's memory and arguments are those of its own PID namespace. These return the id
 * that wcprof sees for one of its live threads or its children, or 0. */
pid_t process_find_thread(Process *process, pid_t inner_id);
pid_t process_find_child(Process *process, pid_t inner_id);
/* A live thread of any process in the same PID namespace. Returns that process, or NULL. */
Process *scene_find_neighbour(Scene *scene, Process *process, pid_t inner_id, pid_t *tid);
