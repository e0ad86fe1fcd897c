/* The live processes and threads, with the code that each process has mapped. Private to the
 * tracker. */
#pragma once

#include "timeline/timeline.h"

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
} ProcessTable;

void process_table_init(ProcessTable *table, ModuleStore *store);
void process_table_clear(ProcessTable *table);

void process_table_add_process(ProcessTable *table, pid_t pid, const char *name);
/* Its threads must have been removed. */
void process_table_remove_process(ProcessTable *table, pid_t pid);
void process_table_set_maps(ProcessTable *table, Process *process, Image *image, Maps *maps);
/* The caller starts its timeline. */
Thread *process_table_add_thread(ProcessTable *table, Process *process, pid_t tid);
void process_table_remove_thread(ProcessTable *table, Process *process, pid_t tid);

/* NULL if there is none, or no process. */
Process *process_table_find_process(const ProcessTable *table, pid_t pid);
Thread *process_table_find_thread(const Process *process, pid_t tid);
/* Every Thread, in no order; every thread's view, by process and id. The caller frees the array. */
GPtrArray *process_table_threads(const ProcessTable *table);
GPtrArray *process_table_views(const ProcessTable *table);
const TrackedThread *thread_view(Thread *thread);
