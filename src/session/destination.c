#include "session/destination.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "session/draft.h"
#include "session/file_names.h"
#include "session/queued_stream.h"

#include <elf.h>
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

struct Destination {
    char *path;
    DestinationFlags flags;

    Fd directory;
    char *directory_path; /* absolute and free of links; NULL if no such path leads there */
    char *name;           /* in that directory, with links followed */
    bool owns_name;       /* a new file has been written under it */

    FILE *stream; /* if written in place */
    QueuedStream *queue;
};

static bool find_old_file(const Destination *destination, struct stat *old)
{
    bool replaces = !(destination->flags & DESTINATION_IS_NEW) || destination->owns_name;
    return replaces && !destination->stream && destination->name &&
           !fstatat(destination->directory, destination->name, old, AT_SYMLINK_NOFOLLOW) &&
           S_ISREG(old->st_mode);
}

bool destination_fail(const Destination *destination, GError **error)
{
    const char *cause =
        destination->queue && errno == ETIMEDOUT ? "its reader has stalled" : g_strerror(errno);
    return fail(error, "cannot write %s: %s%s",
                g_str_equal(destination->path, "-") ? "to standard output" : destination->path,
                cause,
                find_old_file(destination, &(struct stat){0}) ? "; the old file is unchanged" : "");
}

static char *path_of(Fd fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_file_read_link(link, NULL);
}

static bool leads_to(const char *path, Fd fd)
{
    struct stat named, held;
    return path && !stat(path, &named) && !fstat(fd, &held) && named.st_dev == held.st_dev &&
           named.st_ino == held.st_ino;
}

/* The directory may have been removed and made again. A link in its place is not followed, since
 * the target's user may have planted it. Sets errno if it fails. */
static bool find_directory_again(Destination *destination)
{
    g_autofree char *as_given = g_path_get_dirname(destination->path);
    if (!destination->directory_path || leads_to(as_given, destination->directory))
        return true;
    Fd found = open(destination->directory_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (found < 0)
        return false;
    g_autofree char *reached = path_of(found);
    bool is_direct = !g_strcmp0(reached, destination->directory_path);
    close(is_direct ? destination->directory : found);
    if (is_direct)
        destination->directory = found;
    errno = ELOOP;
    return is_direct;
}

static bool start_draft(const Destination *destination, Draft *draft, GError **error)
{
    mode_t mode = destination->flags & DESTINATION_IS_PRIVATE ? 0600 : 0666;
    return draft_open(draft, destination->directory, mode) || destination_fail(destination, error);
}

static void take_name(Destination *destination, const char *path)
{
    g_free(destination->path);
    g_free(destination->name);
    destination->path = g_strdup(path);
    destination->name = g_path_get_basename(path);
}

static bool publish(Destination *destination, Draft *draft)
{
    if (!(destination->flags & DESTINATION_IS_NEW) || destination->owns_name)
        return draft_publish(draft, destination->name);
    g_autofree char *wanted = g_strdup(destination->path);
    for (int serial = 2; !draft_publish_new(draft, destination->name); serial++) {
        if (errno != EEXIST)
            return false;
        g_autofree char *suffix = g_strdup_printf("_%d", serial);
        g_autofree char *next = file_name_insert(wanted, suffix);
        take_name(destination, next);
    }
    destination->owns_name = true;
    return true;
}

static bool write_file(Destination *destination, ContentWriter *writer, const void *context,
                       GError **error)
{
    if (!find_directory_again(destination))
        return destination_fail(destination, error);
    g_auto(Draft) draft = {0};
    if (!start_draft(destination, &draft, error))
        return false;
    struct stat old;
    if (find_old_file(destination, &old)) {
        /* Only root may keep another's ownership, and some file systems have neither. */
        G_GNUC_UNUSED int refused = fchown(fileno(draft.file), old.st_uid, old.st_gid);
        fchmod(fileno(draft.file), old.st_mode & ACCESSPERMS);
    }
    return writer(context, draft.file, error) &&
           (publish(destination, &draft) || destination_fail(destination, error));
}

bool destination_write(Destination *destination, ContentWriter *writer, const void *context,
                       GError **error)
{
    FILE *stream = destination_stream(destination);
    if (!stream)
        return write_file(destination, writer, context, error);
    if (!writer(context, stream, error))
        return false;
    bool sent = destination->queue ? queued_stream_finish(destination->queue)
                                   : !fflush(stream) && !ferror(stream);
    return sent || destination_fail(destination, error);
}

/* Takes the descriptor, which is negative if opening it failed. */
static bool use_stream(Destination *destination, Fd fd, GError **error)
{
    g_auto(Fd) owned = fd;
    if (fd < 0 || !(destination->stream = fdopen(fd, "w")))
        return destination_fail(destination, error);
    owned = -1;
    if (destination->flags & DESTINATION_IS_QUEUED)
        destination->queue = queued_stream_new(fd, READER_PATIENCE_S);
    return true;
}

static bool open_in_place(Destination *destination, int flags, GError **error)
{
    struct stat file;
    bool is_pipe =
        !fstatat(destination->directory, destination->name, &file, 0) && S_ISFIFO(file.st_mode);
    flags |= O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int64_t deadline_ns = clock_now_ns() + READER_PATIENCE_S * NS_PER_S;
    Fd fd;
    while ((fd = openat(destination->directory, destination->name, flags)) < 0 && is_pipe &&
           errno == ENXIO) {
        if (clock_now_ns() > deadline_ns)
            return fail(error, "cannot write %s: nothing reads this pipe; start its reader first",
                        destination->path);
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
    if (fd >= 0)
        fcntl(fd, F_SETFL, flags & ~O_NONBLOCK);
    return use_stream(destination, fd, error);
}

static bool check_new_file(const Destination *destination, GError **error)
{
    g_auto(Draft) draft = {0};
    return start_draft(destination, &draft, error);
}

static bool holds_a_program(const Destination *destination)
{
    g_auto(Fd) fd = openat(destination->directory, destination->name,
                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char start[SELFMAG + 1] = "";
    return read(fd, start, SELFMAG) > 0 &&
           (g_str_equal(start, ELFMAG) || g_str_has_prefix(start, "#!"));
}

static bool check_old_file(const Destination *destination, const struct statx *file, GError **error)
{
    struct stat directory;
    if (faccessat(destination->directory, destination->name, W_OK, AT_EACCESS) ||
        fstat(destination->directory, &directory))
        return destination_fail(destination, error);
    if (holds_a_program(destination))
        return fail(error, "will not replace %s: it is a program. -o names the profile to write",
                    destination->path);
    uid_t user = geteuid();
    if (directory.st_mode & S_ISVTX && user && user != file->stx_uid && user != directory.st_uid)
        return fail(error, "cannot replace %s: it is another user's; choose another name",
                    destination->path);
    if (file->stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return fail(error, "cannot replace %s: it is a mount point; mount its directory instead",
                    destination->path);
    return check_new_file(destination, error);
}

/* Moves to a path, which is relative to the present directory. Sets errno if it fails. */
static bool move_to(Destination *destination, const char *path)
{
    const char *slash = strrchr(path, '/');
    g_autofree char *parent = g_path_get_dirname(path);
    g_free(destination->name);
    destination->name = g_strdup(!slash ? path : slash[1] ? slash + 1 : ".");
    g_auto(Fd) from = destination->directory;
    destination->directory =
        openat(from < 0 ? AT_FDCWD : from, parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return destination->directory >= 0;
}

static bool is_in_proc(const Destination *destination)
{
    struct statfs system;
    return !fstatfs(destination->directory, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/* Links are followed by hand, because the target's user may have planted one for root to write
 * through. Each is judged and read by one descriptor, so it cannot be swapped in between. */
static bool resolve(Destination *destination, const char *path, int links, GError **error)
{
    if (!move_to(destination, path))
        return destination_fail(destination, error);
    g_auto(Fd) fd =
        openat(destination->directory, destination->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return check_new_file(destination, error);
    struct statx file;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_UID, &file))
        return destination_fail(destination, error);
    if (S_ISREG(file.stx_mode))
        return check_old_file(destination, &file, error);
    if (!S_ISLNK(file.stx_mode))
        return open_in_place(destination, O_NOFOLLOW, error);

    if (file.stx_uid != geteuid() && file.stx_uid != 0)
        return fail(error,
                    "will not write %s: it is another user's symbolic link; remove it, or name "
                    "the file that it points to",
                    destination->path);
    /* /dev/stdout and /dev/fd/N stand for a descriptor, whatever that is open on. */
    if (is_in_proc(destination))
        return open_in_place(destination, O_APPEND, error);
    char target[PATH_MAX + 1] = "";
    errno = ELOOP;
    if (links == MAX_LINKS || readlinkat(fd, "", target, PATH_MAX) < 0)
        return destination_fail(destination, error);
    return resolve(destination, target, links + 1, error);
}

static bool open_path(Destination *destination, GError **error)
{
    const char *path = destination->path;
    if (!*path)
        return fail_usage(error, "the output's name is empty");
    if (g_str_equal(path, "-"))
        return use_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), error);
    if (!(destination->flags & DESTINATION_IS_NEW))
        return resolve(destination, path, 0, error);
    return move_to(destination, path) ? check_new_file(destination, error)
                                      : destination_fail(destination, error);
}

Destination *destination_open(const char *path, DestinationFlags flags, GError **error)
{
    g_autoptr(Destination) destination = g_new(Destination, 1);
    *destination = (Destination){g_strdup(path), flags, .directory = -1};
    if (!open_path(destination, error))
        return NULL;
    g_autofree char *directory_path = path_of(destination->directory);
    if (leads_to(directory_path, destination->directory))
        destination->directory_path = g_steal_pointer(&directory_path);
    return g_steal_pointer(&destination);
}

Destination *destination_open_beside(const Destination *destination, const char *suffix,
                                     GError **error)
{
    g_autofree char *path = g_strconcat(destination->path, suffix, NULL);
    /* Else each snapshot would add a file. A private one is written only once. */
    bool is_private = destination->flags & DESTINATION_IS_PRIVATE;
    return destination_open(path, is_private ? destination->flags : DESTINATION_REPLACES, error);
}

void destination_free(Destination *destination)
{
    g_clear_pointer(&destination->queue, queued_stream_free);
    g_clear_pointer(&destination->stream, fclose);
    fd_close(&destination->directory);
    g_free(destination->directory_path);
    g_free(destination->name);
    g_free(destination->path);
    g_free(destination);
}

void destination_renew(Destination *destination, const char *path)
{
    take_name(destination, path);
    destination->owns_name = false;
}

const char *destination_path(const Destination *destination)
{
    return destination->path;
}

FILE *destination_stream(const Destination *destination)
{
    return destination->queue ? queued_stream_file(destination->queue) : destination->stream;
}

bool destination_is_terminal(const Destination *destination)
{
    return destination->stream && isatty(fileno(destination->stream));
}

bool destination_pump(Destination *destination)
{
    return !destination->queue || queued_stream_pump(destination->queue);
}

bool destination_has_lost_reader(const Destination *destination)
{
    return destination->queue && queued_stream_has_lost_reader(destination->queue);
}

FILE *destination_scratch(const Destination *destination, GError **error)
{
    g_auto(Draft) draft = {0};
    return start_draft(destination, &draft, error) ? g_steal_pointer(&draft.file) : NULL;
}
