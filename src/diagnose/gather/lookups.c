#include "diagnose/gather/lookups.h"

#include "procfs/mounts.h"

#include <unistd.h>

typedef struct {
    const char *name;
    pid_t parent; /* -1 until it is read */
} KnownParty;

static void process_cache_free(void *data)
{
    ProcessCache *process = data;
    g_clear_pointer(&process->mounts, g_array_unref);
    g_clear_pointer(&process->children, g_array_unref);
    g_clear_pointer(&process->thread_ids, g_hash_table_unref);
    g_free(process);
}

static GArray *read_mounts(pid_t pid, pid_t tid)
{
    g_autofree char *text = proc_read(pid, tid, "mountinfo", NULL);
    return mounts_parse(text);
}

static GHashTable *table_by_string(void *free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)free_value);
}

Lookups *lookups_new(Evidence *evidence, Symbolizer *symbolizer)
{
    Lookups *lookups = g_new(Lookups, 1);
    *lookups = (Lookups){
        .evidence = evidence,
        .symbolizer = symbolizer,
        .own_mounts = read_mounts(getpid(), getpid()),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, process_cache_free),
        .socket_tables = table_by_string(socket_table_free),
        .parties = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .texts = table_by_string(NULL),
        .arrays = table_by_string(g_array_unref),
    };
    for (unsigned i = 0; i < evidence->threads->len; i++) {
        const Labels *labels = &((ThreadEvidence *)evidence->threads->pdata[i])->sampled->labels;
        KnownParty known = {labels->thread, -1};
        g_hash_table_insert(lookups->parties, GINT_TO_POINTER(labels->tid),
                            g_memdup2(&known, sizeof known));
        known.name = labels->process;
        g_hash_table_insert(lookups->parties, GINT_TO_POINTER(-labels->pid),
                            g_memdup2(&known, sizeof known));
    }
    return lookups;
}

void lookups_free(Lookups *lookups)
{
    g_array_unref(lookups->own_mounts);
    g_hash_table_unref(lookups->processes);
    g_hash_table_unref(lookups->socket_tables);
    g_hash_table_unref(lookups->parties);
    g_hash_table_unref(lookups->texts);
    g_hash_table_unref(lookups->arrays);
    g_clear_pointer(&lookups->open_files, open_files_free);
    g_free(lookups);
}

ProcessCache *lookups_process(Lookups *lookups, pid_t pid, pid_t tid)
{
    ProcessCache *process = g_hash_table_lookup(lookups->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    process = g_new(ProcessCache, 1);
    *process = (ProcessCache){.pid = pid, .tid = tid};
    g_hash_table_insert(lookups->processes, GINT_TO_POINTER(pid), process);
    return process;
}

const OpenFiles *lookups_open_files(Lookups *lookups)
{
    if (!lookups->open_files)
        lookups->open_files = open_files_list();
    return lookups->open_files;
}

char *process_namespace(const ProcessCache *process, const char *kind)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/task/%d/ns/%s", process->pid, process->tid, kind);
    return g_file_read_link(path, NULL) ?: g_strdup("");
}

const SocketTable *lookups_sockets(Lookups *lookups, ProcessCache *process)
{
    if (process->sockets)
        return process->sockets;
    g_autofree char *namespace = process_namespace(process, "net");
    if (!g_hash_table_contains(lookups->socket_tables, namespace))
        g_hash_table_insert(lookups->socket_tables, g_strdup(namespace),
                            socket_table_read(process->pid, process->tid));
    process->sockets = g_hash_table_lookup(lookups->socket_tables, namespace);
    return process->sockets;
}

Party lookups_party(Lookups *lookups, pid_t waiter, pid_t pid, pid_t tid)
{
    void *key = GINT_TO_POINTER(tid ?: -pid);
    KnownParty *known = g_hash_table_lookup(lookups->parties, key);
    if (!known || known->parent < 0) {
        ThreadStat stat = {.name = "?"};
        proc_read_stat(pid, tid ?: pid, &stat);
        KnownParty read = {known ? known->name : evidence_text(lookups->evidence, "%s", stat.name),
                           stat.parent};
        known = g_memdup2(&read, sizeof read);
        g_hash_table_insert(lookups->parties, key, known);
    }
    return (Party){pid, tid, known->name, known->parent == waiter};
}

const GArray *process_mounts(ProcessCache *process)
{
    if (!process->mounts)
        process->mounts = read_mounts(process->pid, process->tid);
    return process->mounts;
}

const GArray *process_children(ProcessCache *process)
{
    if (!process->children)
        process->children = proc_list_children(process->pid, 0);
    return process->children;
}
