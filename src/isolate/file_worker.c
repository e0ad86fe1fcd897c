#include "isolate/file_worker.h"

#include "base/fd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

enum {
    MAX_LINKS = 40,
    MAX_DEPTH = 128,
    COPY_STEP = 64 << 10,
    MAX_COPY = 1 << 30,
    ZFS_MAGIC = 0x2fc12fc1,
};

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Control;

bool descriptor_send(int socket, int fd)
{
    char byte = 0;
    Control control = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.space + CMSG_LEN(0), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == 1;
}

bool descriptor_receive(int socket, int *fd)
{
    char byte;
    Control control = {.space = {0}};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&byte, 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    *fd = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != 1)
        return false;
    if (control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, control.space + CMSG_LEN(0), sizeof *fd);
    return true;
}

/* Notes that the file's filesystem is about to be asked, without asking it yet. Returns the
 * file's type, or 0 if the filesystem is known not to answer. */
static mode_t approach(WorkerDesk *desk, int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status))
        return 0;
    dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        if (desk->dead_devices[i] == device)
            return 0;
    desk->device = device;
    desk->steps++;
    return status.stx_mode & S_IFMT;
}

/* A path that is being resolved as the kernel would after chroot. Each step takes one name and
 * follows no link, and ".." returns along the trail, so that no rename can lead outside. */
typedef struct {
    int trail[MAX_DEPTH]; /* the root, which is borrowed, and the steps below it */
    size_t depth, links;
    char text[2 * PATH_MAX];
    char *rest; /* the end of `text`, or NULL */
} PathWalk;

static void walk_back(PathWalk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->trail[walk->depth--]);
}

static bool walk_link(PathWalk *walk, int link)
{
    char target[sizeof walk->text];
    ssize_t length = readlinkat(link, "", target, PATH_MAX);
    const char *rest = walk->rest ? walk->rest : "";
    if (length <= 0 || ++walk->links > MAX_LINKS || length + strlen(rest) + 2 > sizeof target)
        return false;
    snprintf(target + length, sizeof target - length, "/%s", rest);
    walk->rest = memcpy(walk->text, target, sizeof target);
    if (target[0] == '/')
        walk_back(walk, 0);
    return true;
}

static bool walk_name(PathWalk *walk, WorkerDesk *desk, const char *name)
{
    if (!strcmp(name, "..") && walk->depth)
        walk_back(walk, walk->depth - 1);
    if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
        return true;
    g_auto(Fd) fd = openat(walk->trail[walk->depth], name, O_PATH | O_NOFOLLOW);
    mode_t type = approach(desk, fd);
    if (type == S_IFLNK)
        return walk_link(walk, fd);
    if (!type || walk->depth + 1 == MAX_DEPTH)
        return false;
    walk->trail[++walk->depth] = g_steal_fd(&fd);
    return true;
}

static int find_in_root(WorkerDesk *desk, int root)
{
    PathWalk walk = {.trail = {root}};
    walk.rest = memcpy(walk.text, desk->path, sizeof desk->path);
    bool found = approach(desk, root);
    while (found && walk.rest)
        found = walk_name(&walk, desk, strsep(&walk.rest, "/"));
    int fd = found && walk.depth ? walk.trail[walk.depth--] : -1;
    walk_back(&walk, 0);
    return fd;
}

static bool copy_piece(WorkerDesk *desk, int from, int to, FilePiece piece)
{
    char buffer[COPY_STEP];
    for (uint64_t done = 0; done < piece.size; desk->steps++) {
        ssize_t size = pread(from, buffer, MIN(piece.size - done, COPY_STEP), piece.address + done);
        if (size <= 0 || pwrite(to, buffer, size, piece.offset + done) != size)
            return false;
        done += size;
    }
    return true;
}

static int copy_pieces(WorkerDesk *desk, int from, const FilePiece *pieces, size_t count)
{
    g_auto(Fd) copy = memfd_create("wcprof", 0);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        if ((total += pieces[i].size) > MAX_COPY || !copy_piece(desk, from, copy, pieces[i]))
            return -1;
    desk->facts.copied = true;
    return g_steal_fd(&copy);
}

static bool is_among(uint32_t type, const uint32_t *types)
{
    while (*types && *types != type)
        types++;
    return *types;
}

/* `found` is an O_PATH descriptor, so nothing has been opened yet. */
static int open_regular(WorkerDesk *desk, int found)
{
    static const uint32_t local[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, ZFS_MAGIC,
        TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,    RAMFS_MAGIC,      0,
    };
    /* Reading what these call a regular file can act on the system. */
    static const uint32_t kernel[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC,
                                      0};
    struct stat status;
    struct statfs filesystem;
    if (approach(desk, found) != S_IFREG || fstat(found, &status) || !status.st_size ||
        fstatfs(found, &filesystem) || is_among(filesystem.f_type, kernel))
        return -1;
    desk->facts = (FileFacts){status.st_dev, status.st_ino, status.st_uid, false};

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || is_among(filesystem.f_type, local))
        return g_steal_fd(&fd);
    return copy_pieces(desk, fd, &(FilePiece){.size = status.st_size}, 1);
}

static int carry_out(WorkerDesk *desk, int root)
{
    if (desk->piece_count) {
        g_auto(Fd) memory = open(desk->path, O_RDONLY);
        return copy_pieces(desk, memory, desk->pieces, desk->piece_count);
    }
    g_auto(Fd) found = root >= 0 ? find_in_root(desk, root) : open(desk->path, O_PATH);
    return open_regular(desk, found);
}

/* Stuck on a dead mount, this process outlives wcprof. It must then keep no pipe open. */
static bool leave_parent(int socket, pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_NAME, "wcprof-files");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    dup2(socket, 0);
    closefrom(1);
    return getppid() == parent;
}

void file_worker_run(int socket, WorkerDesk *desk, pid_t parent)
{
    for (bool wanted = leave_parent(socket, parent); wanted;) {
        g_auto(Fd) root = -1;
        if (!descriptor_receive(0, &root))
            break;
        g_auto(Fd) file = carry_out(desk, root);
        wanted = descriptor_send(0, file);
    }
    _exit(0);
}
