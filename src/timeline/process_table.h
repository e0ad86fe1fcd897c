/* The live processes and threads, with the code that each process has mapped. Private to the
 * tracker. */
#pragma once

#include "timeline/program.h"
#include "timeline/timeline.h"

typedef struct {
    GRefString *name;
    Program program;
    GHashTable *threads; /* by id; owns them */
} Process;

typedef struct {
    TrackedThread view; /* its labels, path and space are filled in by thread_view */
    Process *process;
    Timeline timeline;
    bool wait_is_named;
    GRefString *kernel_name;
    bool has_runtime_name; /* which the kernel's does not replace */
} Thread;

typedef struct {
    GHashTable *processes; /* by id; owns them */
    size_t thread_count;
} ProcessTable;

void process_table_init(ProcessTable *table);
void process_table_clear(ProcessTable *table);

void process_table_add_process(ProcessTable *table, pid_t pid, const char *name);
/* Its threads must have been removed. */
void process_table_remove_process(ProcessTable *table, pid_t pid);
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
