/* What the main thread remembers of a JVM's threads, by their ids as wcprof sees them. */
#pragma once

#include "runtimes/host.h"
#include "runtimes/hotspot/waits.h"

typedef struct {
    /* Of its last sample. */
    BlockedThread blocked;
    int64_t sampled_ns;

    uint64_t thread; /* its JavaThread, if a stack has shown it */
    char *name;      /* NULL if it is not a Java thread */
    int64_t next_naming_ns, naming_interval_ns;
} KnownThread;

typedef struct ThreadTable ThreadTable;

/* The arguments must outlive it. */
ThreadTable *thread_table_new(const RuntimeHost *host, const Vm *vm);
void thread_table_free(ThreadTable *table);

/* Adds the thread if it is new. */
KnownThread *thread_table_get(ThreadTable *table, pid_t tid);
void thread_table_remove(ThreadTable *table, pid_t tid);

/* Finds its JavaThread from a sample, which is quicker than from the list of all. */
void thread_table_note_stack(ThreadTable *table, KnownThread *known, const MemoryCopy *stack);
/* Its JavaThread, or 0. */
uint64_t thread_table_locate(ThreadTable *table, pid_t tid);
/* Lasts until the next call. */
const char *thread_table_name(ThreadTable *table, pid_t tid, const char *kernel_name);
