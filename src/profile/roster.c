#include "profile/roster.h"

static void thread_free(void *data)
{
    Thread *thread = data;
    timeline_clear(&thread->timeline);
    g_free((char *)thread->view.descriptor);
    g_free(thread);
}

static void process_free(void *data)
{
    Process *process = data;
    g_hash_table_unref(process->threads);
    g_ref_string_release(process->name);
    g_clear_pointer(&process->space, address_space_free);
    g_clear_pointer(&process->jit, jit_map_unref);
    g_free(process);
}

void roster_init(Roster *roster, ModuleStore *store)
{
    *roster = (Roster){store, .processes = g_hash_table_new_full(NULL, NULL, NULL, process_free)};
}

void roster_clear(Roster *roster)
{
    g_hash_table_unref(roster->processes);
    g_clear_pointer(&roster->main_program.module, module_unref);
}

void roster_add_process(Roster *roster, pid_t pid, const char *name)
{
    Process *process = g_new0(Process, 1);
    process->name = labels_intern(name);
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), process);
}

void roster_remove_process(Roster *roster, pid_t pid)
{
    g_hash_table_remove(roster->processes, GINT_TO_POINTER(pid));
}

void roster_set_maps(Roster *roster, Process *process, Image *image, Maps *maps)
{
    AddressSpace *old = process->space;
    if (!old || address_space_image(old) != image) {
        g_clear_pointer(&process->jit, jit_map_unref);
        process->jit = jit_map_new(image);
    }
    process->space = address_space_new(roster->store, image, maps);
    g_clear_pointer(&old, address_space_free);

    if (roster->main_program.module)
        return;
    const CodeRange *program = address_space_find_code(process->space, image->code_start);
    if (program && program->module) {
        roster->main_program = *program;
        module_ref(program->module);
    }
}

Thread *roster_add_thread(Roster *roster, Process *process, pid_t tid)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .view = {.call.number = NO_SYSCALL, .descriptor = g_strdup("")},
        .process = process,
        .wait_is_named = true,
    };
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    roster->thread_count++;
    return thread;
}

void roster_remove_thread(Roster *roster, Process *process, pid_t tid)
{
    g_hash_table_remove(process->threads, GINT_TO_POINTER(tid));
    roster->thread_count--;
}

Process *roster_find_process(const Roster *roster, pid_t pid)
{
    return g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));
}

Thread *roster_find_thread(const Process *process, pid_t tid)
{
    return process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid)) : NULL;
}

GPtrArray *roster_threads(const Roster *roster)
{
    GPtrArray *threads = g_ptr_array_sized_new(roster->thread_count);
    GHashTableIter each_process, each_thread;
    g_hash_table_iter_init(&each_process, roster->processes);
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
    thread->view.space = thread->process->space;
    return &thread->view;
}

static int compare_threads(const void *first, const void *second)
{
    const Labels *a = &(*(const TrackedThread **)first)->labels;
    const Labels *b = &(*(const TrackedThread **)second)->labels;
    return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

GPtrArray *roster_views(const Roster *roster)
{
    GPtrArray *threads = roster_threads(roster);
    for (size_t i = 0; i < threads->len; i++)
        threads->pdata[i] = (void *)thread_view(threads->pdata[i]);
    g_ptr_array_sort(threads, compare_threads);
    return threads;
}
