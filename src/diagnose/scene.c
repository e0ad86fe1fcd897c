#include "diagnose/scene.h"

#include "base/text.h"
#include "procfs/freezer.h"
#include "procfs/mounts.h"

#include <unistd.h>

static void process_free(void *data)
{
    Process *process = data;
    g_free(process->freezer);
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

Scene *scene_new(Symbolizer *symbolizer)
{
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){
        .symbolizer = symbolizer,
        .own_mounts = read_mounts(getpid(), getpid()),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, process_free),
        .socket_tables = table_by_string(socket_table_free),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .texts = table_by_string(g_free),
        .arrays = table_by_string(g_array_unref),
    };
    return scene;
}

void scene_free(Scene *scene)
{
    g_array_unref(scene->own_mounts);
    g_hash_table_unref(scene->processes);
    g_hash_table_unref(scene->socket_tables);
    g_hash_table_unref(scene->names);
    g_hash_table_unref(scene->texts);
    g_hash_table_unref(scene->arrays);
    g_clear_pointer(&scene->open_files, open_files_free);
    g_free(scene);
}

Process *scene_process(Scene *scene, pid_t pid, pid_t tid)
{
    Process *process = g_hash_table_lookup(scene->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    process = g_new(Process, 1);
    *process = (Process){pid, tid, .freezer = freezer_find(pid, tid, scene->own_mounts)};
    proc_read_stat(pid, tid, &process->stat);
    g_hash_table_insert(scene->processes, GINT_TO_POINTER(pid), process);
    return process;
}

const OpenFiles *scene_open_files(Scene *scene)
{
    if (!scene->open_files)
        scene->open_files = open_files_list();
    return scene->open_files;
}

static char *namespace_of(pid_t pid, pid_t tid, const char *kind)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/ns/%s", pid, tid, kind);
    return g_file_read_link(path, NULL) ?: g_strdup("");
}

const SocketTable *scene_sockets(Scene *scene, Process *process)
{
    if (process->sockets)
        return process->sockets;
    g_autofree char *namespace = namespace_of(process->pid, process->tid, "net");
    if (!g_hash_table_contains(scene->socket_tables, namespace))
        g_hash_table_insert(scene->socket_tables, g_strdup(namespace),
                            socket_table_read(process->pid, process->tid));
    process->sockets = g_hash_table_lookup(scene->socket_tables, namespace);
    return process->sockets;
}

static const char *name_of(Scene *scene, pid_t pid, pid_t tid)
{
    char *name = g_hash_table_lookup(scene->names, GINT_TO_POINTER(tid));
    if (name)
        return name;
    size_t length;
    g_autofree char *line = proc_read(pid, tid, "comm", &length);
    if (line && length)
        line[length - 1] = '\0';
    name = text_printable(line ?: "?");
    g_hash_table_insert(scene->names, GINT_TO_POINTER(tid), name);
    return name;
}

void scene_add_party(Scene *scene, Wait *wait, pid_t pid, pid_t tid)
{
    size_t count = wait_party_count(wait);
    if (count && g_array_index(wait->parties, Party, count - 1).pid == pid)
        return;
    if (!wait->parties)
        wait->parties = g_array_new(FALSE, FALSE, sizeof(Party));
    Party party = {pid, tid, name_of(scene, pid, tid ?: pid)};
    g_array_append_val(wait->parties, party);
}

const GArray *process_mounts(Process *process)
{
    if (!process->mounts)
        process->mounts = read_mounts(process->pid, process->tid);
    return process->mounts;
}

static GArray *list_threads(const Process *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process->pid);
    return list_numbered_entries(path);
}

const GArray *process_children(Process *process)
{
    if (process->children)
        return process->children;
    g_autoptr(GArray) tids = list_threads(process);
    g_autoptr(GString) all = g_string_new(NULL);
    for (unsigned i = 0; i < tids->len; i++) {
        g_autofree char *text =
            proc_read(process->pid, g_array_index(tids, pid_t, i), "children", NULL);
        g_string_append(all, text ?: "");
    }
    process->children = proc_parse_ids(all->str);
    return process->children;
}

/* A live thread's id in each PID namespace, from wcprof's inwards; else none. */
static GArray *ids_of(pid_t pid, pid_t tid)
{
    g_autofree char *status = proc_read(pid, tid, "status", NULL);
    const char *state = proc_field(status, "State");
    if (!state || *state == 'Z' || *state == 'X')
        return proc_parse_ids("");
    return proc_parse_ids(proc_field(status, "NSpid") ?: proc_field(status, "Pid") ?: "");
}

static unsigned nesting_of(const Process *process)
{
    g_autoptr(GArray) ids = ids_of(process->pid, process->tid);
    return MAX(ids->len, 1) - 1;
}

static pid_t id_at(pid_t pid, pid_t tid, unsigned nesting)
{
    g_autoptr(GArray) ids = ids_of(pid, tid);
    return nesting < ids->len ? g_array_index(ids, pid_t, nesting) : 0;
}

pid_t process_find_thread(Process *process, pid_t inner_id)
{
    if (!process->thread_ids)
        process->thread_ids = g_hash_table_new(NULL, NULL);
    void *key = GINT_TO_POINTER(inner_id), *found;
    if (g_hash_table_lookup_extended(process->thread_ids, key, NULL, &found))
        return GPOINTER_TO_INT(found);

    unsigned nesting = nesting_of(process);
    if (!nesting) {
        found = GINT_TO_POINTER(id_at(process->pid, inner_id, 0));
    } else {
        /* Listed anew, so that a thread that has only just begun is not taken for dead. */
        g_autoptr(GArray) tids = list_threads(process);
        for (unsigned i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            g_hash_table_insert(process->thread_ids,
                                GINT_TO_POINTER(id_at(process->pid, tid, nesting)),
                                GINT_TO_POINTER(tid));
        }
        found = g_hash_table_lookup(process->thread_ids, key);
    }
    g_hash_table_insert(process->thread_ids, key, found);
    return GPOINTER_TO_INT(found);
}

pid_t process_find_child(Process *process, pid_t inner_id)
{
    unsigned nesting = nesting_of(process);
    if (!nesting)
        return inner_id;
    const GArray *children = process_children(process);
    for (unsigned i = 0; i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        if (id_at(child, child, nesting) == inner_id)
            return child;
    }
    return 0;
}

Process *scene_find_neighbour(Scene *scene, Process *process, pid_t inner_id, pid_t *tid)
{
    if (!nesting_of(process)) {
        g_autofree char *status = proc_read(inner_id, inner_id, "status", NULL);
        *tid = id_at(inner_id, inner_id, 0);
        return *tid ? scene_process(scene, proc_field_number(status, "Tgid", 10), *tid) : NULL;
    }
    g_autofree char *namespace = namespace_of(process->pid, process->tid, "pid");
    g_autoptr(GArray) pids = list_numbered_entries("/proc");
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_autofree char *theirs = namespace_of(pid, pid, "pid");
        Process *other = g_str_equal(theirs, namespace) ? scene_process(scene, pid, pid) : NULL;
        if (other && (*tid = process_find_thread(other, inner_id)))
            return other;
    }
    return NULL;
}
