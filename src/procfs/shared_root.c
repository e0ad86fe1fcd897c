#include "procfs/shared_root.h"

#include "base/fd.h"
#include "procfs/proc.h"

#include <fcntl.h>
#include <limits.h>

typedef struct {
    Fd fd;
    char *place;
    int users;
} Root;

/* Like the descriptor table that it economises on, this is one for the whole process. */
static GSList *roots;
G_LOCK_DEFINE_STATIC(roots);

/* The mount and the path say which directory it is, without asking a filesystem that may hang. */
static char *place_of(Fd fd)
{
    char name[32], path[PATH_MAX];
    g_snprintf(name, sizeof name, "fdinfo/%d", fd);
    g_autofree char *info = proc_read(getpid(), getpid(), name, NULL);
    proc_read_descriptor(getpid(), getpid(), fd, path, sizeof path);
    return info && *path ? g_strconcat(info, path, NULL) : g_strdup(name);
}

int shared_root_open(pid_t pid, pid_t tid)
{
    g_auto(Fd) fd = proc_open(pid, tid, "root", O_PATH);
    if (fd < 0)
        return -1;
    g_autofree char *place = place_of(fd);
    G_LOCK(roots);
    GSList *link = roots;
    while (link && !g_str_equal(((Root *)link->data)->place, place))
        link = link->next;
    if (!link) {
        Root fresh = {fd, g_steal_pointer(&place), 0};
        fd = -1;
        link = roots = g_slist_prepend(roots, g_memdup2(&fresh, sizeof fresh));
    }
    Root *root = link->data;
    root->users++;
    G_UNLOCK(roots);
    return root->fd;
}

static int count_user(int fd, int change)
{
    G_LOCK(roots);
    GSList *link = roots;
    while (link && ((Root *)link->data)->fd != fd)
        link = link->next;
    Root *root = link ? link->data : NULL;
    if (root && !(root->users += change)) {
        roots = g_slist_delete_link(roots, link);
        close(root->fd);
        g_free(root->place);
        g_free(root);
    }
    G_UNLOCK(roots);
    return fd;
}

int shared_root_keep(int fd)
{
    return count_user(fd, 1);
}

void shared_root_close(int fd)
{
    count_user(fd, -1);
}
