#include "session/destination.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
    MAX_LINKS = 40,
    READER_WAIT_MS = 3000,
};

struct Destination {
    char *shown;  /* for messages */
    Fd directory; /* held open, so that nobody can swap it during the recording */
    char *name;   /* in that directory, with links followed */
    FILE *stream; /* if written in place */
};

/* A file that is being written. */
typedef struct {
    const Destination *destination;
    FILE *file;
    char *name; /* NULL while it has none */
} Draft;

static void draft_clear(Draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    if (draft->name)
        unlinkat(draft->destination->directory, draft->name, 0);
    g_free(draft->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool find_old_file(const Destination *destination, struct stat *old)
{
    return !destination->stream && destination->name &&
           !fstatat(destination->directory, destination->name, old, AT_SYMLINK_NOFOLLOW) &&
           S_ISREG(old->st_mode);
}

bool destination_fail(const Destination *destination, GError **error)
{
    const char *cause = g_strerror(errno);
    return fail(error, "cannot write %s: %s%s", destination->shown, cause,
                find_old_file(destination, &(struct stat){0}) ? "; the old file is unchanged" : "");
}

static char *draft_name(void)
{
    return g_strdup_printf(".wcprof-%08x%08x", g_random_int(), g_random_int());
}

static bool draft_open(Draft *draft, GError **error)
{
    Fd directory = draft->destination->directory;
    Fd fd = openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    /* NFS, FAT and most of FUSE have no nameless files. */
    if (fd < 0 && errno == EOPNOTSUPP) {
        draft->name = draft_name();
        fd = openat(directory, draft->name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
    draft->file = fd < 0 ? NULL : fdopen(fd, "w+");
    return draft->file || destination_fail(draft->destination, error);
}

/* Sets errno if it fails. */
static bool draft_publish(Draft *draft, bool replacing)
{
    const Destination *to = draft->destination;
    Fd fd = fileno(draft->file);
    /* Some file systems tell of a full disk only now, and the old file must outlast that. */
    if (fflush(draft->file) || ferror(draft->file) || (replacing && fdatasync(fd)))
        return false;
    if (!draft->name) {
        g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fd);
        if (!linkat(AT_FDCWD, self, to->directory, to->name, AT_SYMLINK_FOLLOW))
            return true;
        draft->name = draft_name();
        if (linkat(AT_FDCWD, self, to->directory, draft->name, AT_SYMLINK_FOLLOW))
            return false;
    }
    if (fclose(g_steal_pointer(&draft->file)) ||
        renameat(to->directory, draft->name, to->directory, to->name))
        return false;
    g_clear_pointer(&draft->name, g_free);
    return true;
}

static bool replace_file(const Destination *destination, ContentWriter *writer, const void *context,
                         GError **error)
{
    g_auto(Draft) draft = {.destination = destination};
    if (!draft_open(&draft, error))
        return false;
    struct stat old;
    bool replacing = find_old_file(destination, &old);
    if (replacing) {
        /* Only root may keep another's ownership, and some file systems have neither. */
        G_GNUC_UNUSED int refused = fchown(fileno(draft.file), old.st_uid, old.st_gid);
        fchmod(fileno(draft.file), old.st_mode & ACCESSPERMS);
    }
    if (!writer(context, draft.file, error))
        return false;
    return draft_publish(&draft, replacing) || destination_fail(destination, error);
}

bool destination_write(Destination *destination, ContentWriter *writer, const void *context,
                       GError **error)
{
    FILE *stream = destination->stream;
    if (!stream)
        return replace_file(destination, writer, context, error);
    return writer(context, stream, error) &&
           ((!fflush(stream) && !ferror(stream)) || destination_fail(destination, error));
}

/* Takes the descriptor, which is negative if opening it failed. */
static bool use_stream(Destination *destination, Fd fd, GError **error)
{
    g_auto(Fd) owned = fd;
    if (fd < 0 || !(destination->stream = fdopen(fd, "w")))
        return destination_fail(destination, error);
    owned = -1;
    return true;
}

static bool open_in_place(Destination *destination, int flags, GError **error)
{
    struct stat file;
    bool is_pipe =
        !fstatat(destination->directory, destination->name, &file, 0) && S_ISFIFO(file.st_mode);
    flags |= O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int64_t deadline_ns = clock_now_ns() + READER_WAIT_MS * NS_PER_MS;
    Fd fd;
    while ((fd = openat(destination->directory, destination->name, flags)) < 0 && is_pipe &&
           errno == ENXIO) {
        if (clock_now_ns() > deadline_ns)
            return fail(error, "cannot write %s: nothing reads this pipe; start its reader first",
                        destination->shown);
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
    if (fd >= 0)
        fcntl(fd, F_SETFL, flags & ~O_NONBLOCK);
    return use_stream(destination, fd, error);
}

static bool check_new_file(const Destination *destination, GError **error)
{
    g_auto(Draft) draft = {.destination = destination};
    return draft_open(&draft, error);
}

static bool check_old_file(const Destination *destination, const struct statx *file, GError **error)
{
    struct stat directory;
    if (faccessat(destination->directory, destination->name, W_OK, AT_EACCESS) ||
        fstat(destination->directory, &directory))
        return destination_fail(destination, error);
    uid_t user = geteuid();
    if (directory.st_mode & S_ISVTX && user && user != file->stx_uid && user != directory.st_uid)
        return fail(error, "cannot replace %s: it is another user's; choose another name",
                    destination->shown);
    if (file->stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return fail(error, "cannot replace %s: it is a mount point; mount its directory instead",
                    destination->shown);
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
                    destination->shown);
    /* /dev/stdout and /dev/fd/N stand for a descriptor, whatever that is open on. */
    if (is_in_proc(destination))
        return open_in_place(destination, O_APPEND, error);
    char target[PATH_MAX + 1] = "";
    errno = ELOOP;
    if (links == MAX_LINKS || readlinkat(fd, "", target, PATH_MAX) < 0)
        return destination_fail(destination, error);
    return resolve(destination, target, links + 1, error);
}

Destination *destination_open(const char *path, GError **error)
{
    bool is_stdout = !strcmp(path, "-");
    g_autoptr(Destination) destination = g_new0(Destination, 1);
    destination->shown = text_printable(is_stdout ? "to standard output" : path);
    destination->directory = -1;
    bool opened = !*path ? fail_usage(error, "the output's name is empty")
                  : is_stdout
                      ? use_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), error)
                      : resolve(destination, path, 0, error);
    return opened ? g_steal_pointer(&destination) : NULL;
}

void destination_free(Destination *destination)
{
    if (destination->stream)
        fclose(destination->stream);
    fd_close(&destination->directory);
    g_free(destination->name);
    g_free(destination->shown);
    g_free(destination);
}

FILE *destination_stream(const Destination *destination)
{
    return destination->stream;
}

FILE *destination_scratch(const Destination *destination, GError **error)
{
    g_auto(Draft) draft = {.destination = destination};
    return draft_open(&draft, error) ? g_steal_pointer(&draft.file) : NULL;
}
