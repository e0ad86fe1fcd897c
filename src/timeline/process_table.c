#include "timeline/process_table.h"

static void thread_free(void *data)
{
    Thread *thread = data;
    g_ref_string_release(thread->kernel_name);
    timeline_clear(&thread->timeline);
    g_free((char *)thread->view.descriptor);
    g_free(thread);
}

static void process_free(void *data)
{
    Process *process = data;
    g_hash_table_unref(process->threads);
    g_ref_string_release(process->name);
    program_clear(&process->program);
    g_free(process);
}

void process_table_init(ProcessTable *table)
{
    *table = (ProcessTable){.processes = g_hash_table_new_full(NULL, NULL, NULL, process_free)};
}

void process_table_clear(ProcessTable *table)
{
    g_hash_table_unref(table->processes);
}

void process_table_add_process(ProcessTable *table, pid_t pid, const char *name)
{
    Process *process = g_new0(Process, 1);
    process->name = labels_intern(name);
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    g_hash_table_insert(table->processes, GINT_TO_POINTER(pid), process);
}

void process_table_remove_process(ProcessTable *table, pid_t pid)
{
    g_hash_table_remove(table->processes, GINT_TO_POINTER(pid));
}

Thread *process_table_add_thread(ProcessTable *table, Process *process, pid_t tid)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .view = {.call.number = NO_SYSCALL, .descriptor = g_strdup("")},
        .process = process,
        .wait_is_named = true,
    };
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    table->thread_count++;
    return thread;
}

void process_table_remove_thread(ProcessTable *table, Process *process, pid_t tid)
{
    g_hash_table_remove(process->threads, GINT_TO_POINTER(tid));
    table->thread_count--;
}

Process *process_table_find_process(const ProcessTable *table, pid_t pid)
{
    return g_hash_table_lookup(table->processes, GINT_TO_POINTER(pid));
}

Thread *process_table_find_thread(const Process *process, pid_t tid)
{
    return process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid)) : NULL;
}

GPtrArray *process_table_threads(const ProcessTable *table)
{
    GPtrArray *threads = g_ptr_array_sized_new(table->thread_count);
    GHashTableIter each_process, each_thread;
    g_hash_table_iter_init(&each_process, table->processes);
    for (Process *process; g_hash_table_iter_next(&each_process, NULL, (void **)&process);) {
        g_hash_table_iter_init(&each_thread, process->threads);
        for (void *thread; g_hash_table_iter_next(&each_thread, NULL, &thread);)
            g_ptr_array_add(threads, thread);
    }
    return threads;
}

const TrackedThread *thread_view(Thread *thread)
{
    thread->view.labels = thread->timeline.labels;
    thread->view.path = thread->timeline.path;
    thread->view.runtime = thread->process->program.runtime;
    thread->view.space = thread->process->program.space;
    return &thread->view;
}

static int compare_threads(const void *first, const void *second)
{
    const Labels *a = &(*(const TrackedThread **)first)->labels;
    const Labels *b = &(*(const TrackedThread **)second)->labels;
    return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

GPtrArray *process_table_views(const ProcessTable *table)
{
    GPtrArray *threads = process_table_threads(table);
    for (size_t i = 0; i < threads->len; i++)
        threads->pdata[i] = (void *)thread_view(threads->pdata[i]);
    g_ptr_array_sort(threads, compare_threads);
    return threads;
}
