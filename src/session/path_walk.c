#include "session/path_walk.h"

#include "base/sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
    MAX_LINKS = 40
};

void path_walk_clear(PathWalk *walk)
{
    fd_close(&walk->directory);
    g_free(walk->name);
    g_free(walk->suspect_link);
}

static bool enter(PathWalk *walk, const char *name, int flags)
{
    Fd next = openat(walk->directory, name, flags | O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (next < 0)
        return false;
    fd_close(&walk->directory);
    walk->directory = next;
    return true;
}

/* Links there lead to an open file, whatever their text says. */
static bool is_in_proc(const PathWalk *walk)
{
    struct statfs system;
    return !fstatfs(walk->directory, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/* Leaves `target` empty unless the file is a link. A link is judged and read by one descriptor,
 * so it cannot be swapped in between. */
static bool read_link(PathWalk *walk, Fd fd, const char *name, char target[PATH_MAX + 1])
{
    struct stat file;
    if (fd < 0 || fstat(fd, &file))
        return false;
    if (!S_ISLNK(file.st_mode))
        return true;
    if (file.st_uid != geteuid() && file.st_uid != 0) {
        g_free(walk->suspect_link);
        walk->suspect_link = g_strdup(name);
        walk->is_refused = !is_sudo_user(file.st_uid);
        if (walk->is_refused)
            return false;
    }
    errno = ELOOP;
    return ++walk->links <= MAX_LINKS && readlinkat(fd, "", target, PATH_MAX) > 0;
}

static bool enter_path(PathWalk *walk, const char *path)
{
    if (!enter(walk, *path == '/' ? "/" : ".", 0))
        return false;
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part; part++) {
        /* Asking for a directory comes first, since only that triggers an automount. */
        if (!**part || enter(walk, *part, O_NOFOLLOW))
            continue;
        if (errno != ENOTDIR)
            return false;
        g_auto(Fd) fd = openat(walk->directory, *part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        char target[PATH_MAX + 1] = "";
        if (!read_link(walk, fd, *part, target))
            return false;
        errno = ENOTDIR;
        if (!*target || !(is_in_proc(walk) ? enter(walk, *part, 0) : enter_path(walk, target)))
            return false;
    }
    return true;
}

bool path_walk_to_parent(PathWalk *walk, const char *path)
{
    const char *slash = strrchr(path, '/');
    g_autofree char *parent = g_path_get_dirname(path);
    g_free(walk->name);
    walk->name = g_strdup(!slash ? path : slash[1] ? slash + 1 : ".");
    struct stat directory;
    if (!enter_path(walk, parent) || fstat(walk->directory, &directory))
        return false;
    walk->is_refused = walk->suspect_link && !is_sudo_user(directory.st_uid);
    return !walk->is_refused;
}

bool path_walk_to_file(PathWalk *walk, const char *path, Fd *file)
{
    if (!path_walk_to_parent(walk, path))
        return false;
    *file = openat(walk->directory, walk->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (*file < 0)
        return errno == ENOENT;
    char target[PATH_MAX + 1] = "";
    if (!read_link(walk, *file, walk->name, target))
        return false;
    if (!*target)
        return true;
    if (is_in_proc(walk)) {
        walk->is_refused = walk->suspect_link;
        return !walk->is_refused;
    }
    fd_close(file);
    return path_walk_to_file(walk, target, file);
}
