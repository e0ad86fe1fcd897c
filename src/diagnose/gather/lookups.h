/* The surroundings of the threads in a dump, each looked up at most once, when first needed.
 * The Lookups own all that they return. */
#pragma once

#include "diagnose/evidence.h"
#include "isolate/open_files.h"
#include "procfs/listing.h"
#include "procfs/sockets.h"

/* Of any process, in the dump or not. Use the functions below for all but the ids. */
typedef struct {
    pid_t pid, tid; /* a live thread, through which to read /proc */
    GArray *mounts, *children;
    GHashTable *thread_ids;
    const SocketTable *sockets;
} ProcessCache;

typedef struct {
    Evidence *evidence; /* which takes the notes, and the strings that are to last */
    Symbolizer *symbolizer;
    GArray *own_mounts;
    GHashTable *processes, *socket_tables;
    GHashTable *parties; /* by a thread's id, or a process's negated */
    OpenFiles *open_files;
    /* For the examiners to remember their own results in, by a string. They own only the arrays. */
    GHashTable *texts, *arrays;
} Lookups;

Lookups *lookups_new(Evidence *evidence, Symbolizer *symbolizer);
void lookups_free(Lookups *lookups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookups, lookups_free)

ProcessCache *lookups_process(Lookups *lookups, pid_t pid, pid_t tid);
const OpenFiles *lookups_open_files(Lookups *lookups);
const SocketTable *lookups_sockets(Lookups *lookups, ProcessCache *process);
/* A thread or, if `tid` is 0, a process, as one for which the process `waiter` waits. */
Party lookups_party(Lookups *lookups, pid_t waiter, pid_t pid, pid_t tid);

const GArray *process_mounts(ProcessCache *process);
const GArray *process_children(ProcessCache *process);
/* What its link in ns/ says; "" if that cannot be read. The caller frees it. */
char *process_namespace(const ProcessCache *process, const char *kind);
