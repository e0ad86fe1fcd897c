#include "procfs/listing.h"

#include "base/fd.h"
#include "procfs/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum {
    DOT_ENTRIES = 2 /* "." and "..", which come first */
};

static GArray *list_from(const char *directory, int position)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_auto(Fd) fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[16384];
    if (fd < 0 || lseek(fd, position, SEEK_SET) < 0)
        return ids;
    for (long size; (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
            if (g_ascii_isdigit(entry->d_name[0]))
                g_array_append_val(ids, id);
            at += entry->d_reclen;
        }
    }
    return ids;
}

GArray *proc_list_ids(const char *directory)
{
    return list_from(directory, 0);
}

GArray *proc_list_processes(void)
{
    return proc_list_ids("/proc");
}

GArray *proc_list_later_threads(pid_t pid, int skipped)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return list_from(path, DOT_ENTRIES + skipped);
}

GArray *proc_list_threads(pid_t pid)
{
    return proc_list_later_threads(pid, 0);
}

bool proc_has_children_files(void)
{
    g_auto(Fd) fd = proc_open(getpid(), getpid(), "children", O_RDONLY);
    return fd >= 0 || errno != ENOENT;
}

static GArray *find_by_parent(pid_t parent)
{
    GArray *ids = proc_list_processes();
    size_t found = 0;
    for (size_t i = 0; i < ids->len; i++) {
        pid_t pid = g_array_index(ids, pid_t, i);
        ThreadStat stat;
        if (proc_read_stat(pid, pid, &stat) && stat.parent == parent)
            g_array_index(ids, pid_t, found++) = pid;
    }
    return g_array_set_size(ids, found);
}

GArray *proc_list_children(pid_t pid, pid_t tid)
{
    if (!proc_has_children_files())
        return find_by_parent(pid);
    g_autoptr(GArray) tids = tid ? NULL : proc_list_threads(pid);
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < (tid ? 1 : tids->len); i++) {
        g_autofree char *text =
            proc_read(pid, tid ?: g_array_index(tids, pid_t, i), "children", NULL);
        g_string_append(all, text ?: "");
    }
    return proc_parse_ids(all->str);
}
