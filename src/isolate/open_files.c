#include "isolate/open_files.h"

#include "isolate/child_job.h"
#include "procfs/listing.h"
#include "procfs/proc.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TIMEOUT_MS = 3000,
    MOST_ENTRIES = 4 << 20,
};

typedef struct {
    OpenFile file;
    unsigned hash;
    unsigned previous; /* the place, plus one, of the entry before it with the same hash */
} Entry;

typedef struct {
    size_t count;
    Entry entries[MOST_ENTRIES];
} Entries;

struct OpenFiles {
    ChildJob job;
    GHashTable *last_by_hash; /* to a place plus one */
};

static const char *last_part(const char *link)
{
    return strrchr(link, '/') ?: link;
}

static bool list_descriptors(Entries *found, pid_t pid, pid_t tid)
{
    char path[64], link[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd", pid, tid);
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    size_t before = found->count;
    for (struct dirent *entry; found->count < MOST_ENTRIES && (entry = readdir(listing));) {
        /* From the directory, since most of a link's cost is in the path that leads to it. */
        ssize_t length = readlinkat(dirfd(listing), entry->d_name, link, sizeof link - 1);
        if (length <= 0)
            continue;
        link[length] = '\0';
        found->entries[found->count] =
            (Entry){.file = {pid, tid, (int)strtol(entry->d_name, NULL, 10)},
                    .hash = g_str_hash(last_part(link))};
        found->count++;
    }
    closedir(listing);
    return found->count > before;
}

static void list_all(G_GNUC_UNUSED const void *input, void *results)
{
    g_autoptr(GArray) pids = proc_list_processes();
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        bool is_wcprof = pid == getpid() || pid == getppid(); /* it has one for each thread */
        if (is_wcprof || list_descriptors(results, pid, pid))
            continue;
        /* A leader that has exited shows none of its process's descriptors. */
        g_autoptr(GArray) tids = proc_list_threads(pid);
        if (tids->len > 1)
            list_descriptors(results, pid, g_array_index(tids, pid_t, 1));
    }
}

OpenFiles *open_files_list(void)
{
    OpenFiles *open_files = g_new(OpenFiles, 1);
    open_files->job = child_job_run(list_all, NULL, sizeof(Entries), TIMEOUT_MS);
    open_files->last_by_hash = g_hash_table_new(NULL, NULL);
    Entries *found = open_files->job.results;
    for (size_t i = 0; i < found->count; i++) {
        void *hash = GUINT_TO_POINTER(found->entries[i].hash);
        found->entries[i].previous =
            GPOINTER_TO_UINT(g_hash_table_lookup(open_files->last_by_hash, hash));
        g_hash_table_insert(open_files->last_by_hash, hash, GUINT_TO_POINTER(i + 1));
    }
    return open_files;
}

void open_files_free(OpenFiles *open_files)
{
    child_job_clear(&open_files->job);
    g_hash_table_unref(open_files->last_by_hash);
    g_free(open_files);
}

bool open_files_are_complete(const OpenFiles *open_files)
{
    const Entries *found = open_files->job.results;
    return open_files->job.finished && found->count < MOST_ENTRIES;
}

static int compare_pids(const void *a, const void *b)
{
    return ((const OpenFile *)a)->pid - ((const OpenFile *)b)->pid;
}

GArray *open_files_find(const OpenFiles *open_files, const char *link)
{
    const Entries *found = open_files->job.results;
    GArray *files = g_array_new(FALSE, FALSE, sizeof(OpenFile));
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(
        open_files->last_by_hash, GUINT_TO_POINTER(g_str_hash(last_part(link)))));
    for (; place; place = found->entries[place - 1].previous) {
        const OpenFile *file = &found->entries[place - 1].file;
        char now[PATH_MAX];
        proc_read_descriptor(file->pid, file->tid, file->descriptor, now, sizeof now);
        if (g_str_equal(last_part(now), last_part(link)))
            g_array_append_val(files, *file);
    }
    g_array_sort(files, compare_pids);
    return files;
}
