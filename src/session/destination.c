#include "session/destination.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/sudo.h"
#include "session/draft.h"
#include "session/file_names.h"
#include "session/path_walk.h"
#include "session/queued_stream.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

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

/* What a write would take the place of. */
static bool find_old_file(const Destination *destination, struct stat *old)
{
    bool replaces = !(destination->flags & DESTINATION_IS_NEW) || destination->owns_name;
    return replaces && !destination->stream && destination->name &&
           !fstatat(destination->directory, destination->name, old, AT_SYMLINK_NOFOLLOW);
}

bool destination_fail(const Destination *destination, GError **error)
{
    const char *cause =
        destination->queue && errno == ETIMEDOUT ? "its reader has stalled" : g_strerror(errno);
    struct stat old;
    bool has_old_file = find_old_file(destination, &old) && S_ISREG(old.st_mode);
    return fail(error, "cannot write %s: %s%s",
                g_str_equal(destination->path, "-") ? "to standard output" : destination->path,
                cause, has_old_file ? "; the old file is unchanged" : "");
}

/* In a directory like /tmp anyone can take the name first, so as to be given the profile. */
static bool check_owner(const Destination *destination, const struct stat *file, GError **error)
{
    struct stat directory;
    if (fstat(destination->directory, &directory))
        return destination_fail(destination, error);
    uid_t owner = file->st_uid;
    if (directory.st_mode & S_ISVTX && (S_ISREG(file->st_mode) || S_ISFIFO(file->st_mode)) &&
        owner != geteuid() && owner != directory.st_uid && !is_sudo_user(owner))
        return fail(error,
                    "will not write %s: it is another user's, in a shared directory; remove it, "
                    "or choose another name",
                    destination->path);
    return true;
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
    bool exists = find_old_file(destination, &old);
    if (exists && !check_owner(destination, &old, error))
        return false;
    if (exists && S_ISREG(old.st_mode)) {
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
    if (!use_stream(destination, fd, error))
        return false;
    /* The name may have changed hands during the wait. */
    return fstat(fd, &file) ? destination_fail(destination, error)
                            : check_owner(destination, &file, error);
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

static bool check_old_file(const Destination *destination, Fd fd, GError **error)
{
    struct stat directory;
    struct statx file;
    if (faccessat(destination->directory, destination->name, W_OK, AT_EACCESS) ||
        fstat(destination->directory, &directory) || statx(fd, "", AT_EMPTY_PATH, STATX_UID, &file))
        return destination_fail(destination, error);
    if (holds_a_program(destination))
        return fail(error, "will not replace %s: it is a program. -o names the profile to write",
                    destination->path);
    uid_t user = geteuid();
    if (directory.st_mode & S_ISVTX && user && user != file.stx_uid && user != directory.st_uid)
        return fail(error, "cannot replace %s: it is another user's; choose another name",
                    destination->path);
    if (file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return fail(error, "cannot replace %s: it is a mount point; mount its directory instead",
                    destination->path);
    return check_new_file(destination, error);
}

/* The path is relative to the destination's present directory. */
static bool resolve(Destination *destination, const char *path, GError **error)
{
    g_auto(PathWalk) walk = {.directory = destination->directory};
    destination->directory = -1;
    g_auto(Fd) fd = -1;
    bool arrived = destination->flags & DESTINATION_IS_NEW ? path_walk_to_parent(&walk, path)
                                                           : path_walk_to_file(&walk, path, &fd);
    if (walk.is_refused)
        return fail(error,
                    "will not write %s: %s is another user's symbolic link; remove it, or name "
                    "the place that it points to",
                    destination->path, walk.suspect_link);
    if (!arrived)
        return destination_fail(destination, error);
    destination->name = g_steal_pointer(&walk.name);
    destination->directory = walk.directory;
    walk.directory = -1;

    if (fd < 0)
        return check_new_file(destination, error);
    struct stat file;
    if (fstat(fd, &file))
        return destination_fail(destination, error);
    if (!check_owner(destination, &file, error))
        return false;
    if (S_ISREG(file.st_mode))
        return check_old_file(destination, fd, error);
    /* /dev/stdout and /dev/fd/N stand for a descriptor, whatever that is open on. */
    return open_in_place(destination, S_ISLNK(file.st_mode) ? O_APPEND : O_NOFOLLOW, error);
}

/* Takes the directory, in which `path` starts. Messages speak of `shown_path`. */
static Destination *open_at(Fd directory, const char *path, const char *shown_path,
                            DestinationFlags flags, GError **error)
{
    g_autoptr(Destination) destination = g_new(Destination, 1);
    *destination = (Destination){g_strdup(shown_path), flags, .directory = directory};
    if (g_str_equal(path, "-")
            ? !use_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), error)
            : !resolve(destination, path, error))
        return NULL;
    g_autofree char *directory_path = path_of(destination->directory);
    if (leads_to(directory_path, destination->directory))
        destination->directory_path = g_steal_pointer(&directory_path);
    return g_steal_pointer(&destination);
}

Destination *destination_open(const char *path, DestinationFlags flags, GError **error)
{
    if (*path)
        return open_at(AT_FDCWD, path, path, flags, error);
    fail_usage(error, "the output's name is empty");
    return NULL;
}

Destination *destination_open_beside(const Destination *destination, const char *suffix,
                                     GError **error)
{
    g_autofree char *name = g_strconcat(destination->name, suffix, NULL);
    g_autofree char *as_given = g_path_get_dirname(destination->path);
    bool is_elsewhere = destination->directory_path && !leads_to(as_given, destination->directory);
    const char *parent = is_elsewhere ? destination->directory_path : as_given;
    g_autofree char *path = g_build_filename(g_str_equal(parent, ".") ? "" : parent, name, NULL);
    /* Else each snapshot would add a file. A private one is written only once. */
    bool is_private = destination->flags & DESTINATION_IS_PRIVATE;
    return open_at(fcntl(destination->directory, F_DUPFD_CLOEXEC, 3), name, path,
                   is_private ? destination->flags : DESTINATION_REPLACES, error);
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
