/* The live processes and threads, with the code that each process has mapped. Private to the
 * tracker. */
#pragma once

#include "profile/timeline.h"

typedef struct {
    GRefString *name;
    AddressSpace *space;
    JitMap *jit;
    GHashTable *threads; /* by id; owns them */
} Process;

typedef struct {
    TrackedThread view; /* its labels, path and space are filled in by thread_view */
    Process *process;
    Timeline timeline;
    bool wait_is_named;
} Thread;

typedef struct {
    ModuleStore *store;    /* borrowed */
    GHashTable *processes; /* by id; owns them */
    size_t thread_count;
    CodeRange main_program; /* of the first process seen; no module until then */
} Roster;

void roster_init(Roster *roster, ModuleStore *store);
void roster_clear(Roster *roster);

void roster_add_process(Roster *roster, pid_t pid, const char *name);
/* Its threads must have been removed. */
void roster_remove_process(Roster *roster, pid_t pid);
void roster_set_maps(Roster *roster, Process *process, Image *image, Maps *maps);
/* The caller starts its timeline. */
Thread *roster_add_thread(Roster *roster, Process *process, pid_t tid);
void roster_remove_thread(Roster *roster, Process *process, pid_t tid);

/* NULL if there is none, or no process. */
Process *roster_find_process(const Roster *roster, pid_t pid);
Thread *roster_find_thread(const Process *process, pid_t tid);
/* Every Thread, in no order; every thread's view, by process and id. The caller frees the array. */
GPtrArray *roster_threads(const Roster *roster);
GPtrArray *roster_views(const Roster *roster);
const TrackedThread *thread_view(Thread *thread);
