#include "isolate/file_worker.h"

#include "base/clock.h"
#include "isolate/worker.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

enum {
    MAX_LINKS = 40,
    MAX_DEPTH = 128,
    COPY_STEP = 64 << 10,
    MAX_HOLES = 64 << 20,
    MAX_SPARSENESS = 32, /* above what a filesystem gains by compression */
    ZFS_MAGIC = 0x2fc12fc1,
};

/* Notes which filesystem is about to be asked, so that a stall can be blamed on it. Returns the
 * file's type, from the kernel's cache; or 0 if that filesystem is known not to answer. */
static mode_t enter_filesystem(FileRequest *request, int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status))
        return 0;
    dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
    for (size_t i = 0; i < MAX_DEAD_MOUNTS; i++)
        if (request->dead_devices[i] == device)
            return 0;
    request->device = device;
    return status.stx_mode & S_IFMT;
}

/* A path that is being resolved as the kernel would after chroot. Each step takes one name and
 * follows no link, and ".." closes the last step, so that no rename can lead outside. */
typedef struct {
    int steps[MAX_DEPTH]; /* the root, which is borrowed, and the steps below it */
    size_t depth, links;
    char text[2 * PATH_MAX];
    char *rest; /* the end of `text`, or NULL */
} PathWalk;

static void walk_back(PathWalk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->steps[walk->depth--]);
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

static bool walk_name(PathWalk *walk, FileRequest *request, const char *name)
{
    if (!strcmp(name, "..") && walk->depth)
        walk_back(walk, walk->depth - 1);
    if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
        return true;
    g_auto(Fd) fd = openat(walk->steps[walk->depth], name, O_PATH | O_NOFOLLOW);
    mode_t type = enter_filesystem(request, fd);
    if (type == S_IFLNK)
        return walk_link(walk, fd);
    if (!type || walk->depth + 1 == MAX_DEPTH)
        return false;
    walk->steps[++walk->depth] = g_steal_fd(&fd);
    return true;
}

static int find_in_root(FileRequest *request, int root)
{
    PathWalk walk = {.steps = {root}};
    walk.rest = memcpy(walk.text, request->path, sizeof request->path);
    bool found = enter_filesystem(request, root);
    while (found && walk.rest)
        found = walk_name(&walk, request, strsep(&walk.rest, "/"));
    int fd = found && walk.depth ? walk.steps[walk.depth--] : -1;
    walk_back(&walk, 0);
    return fd;
}

static bool copy_piece(int from, int to, FilePiece piece)
{
    char buffer[COPY_STEP];
    for (uint64_t done = 0; done < piece.size;) {
        ssize_t size = pread(from, buffer, MIN(piece.size - done, COPY_STEP), piece.address + done);
        if (size <= 0 || pwrite(to, buffer, size, piece.offset + done) != size)
            return false;
        done += size;
    }
    return true;
}

static int copy_pieces(FileRequest *request, int from, const FilePiece *pieces, size_t count)
{
    g_auto(Fd) copy = memfd_create("wcprof", 0);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if ((total += pieces[i].size) > request->most_to_copy || !copy_piece(from, copy, pieces[i]))
            return -1;
        request->facts.size = MAX(request->facts.size, pieces[i].offset + pieces[i].size);
    }
    if (request->facts.size > total + MAX_HOLES)
        return -1;
    request->facts.copied = true;
    return g_steal_fd(&copy);
}

static bool is_among(uint32_t type, const uint32_t *types)
{
    while (*types && *types != type)
        types++;
    return *types;
}

/* `found` is an O_PATH descriptor, so nothing has been opened yet. */
static int open_regular(FileRequest *request, int found)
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
    if (enter_filesystem(request, found) != S_IFREG || fstat(found, &status) || !status.st_size ||
        fstatfs(found, &filesystem) || is_among(filesystem.f_type, kernel))
        return -1;
    request->facts = (FileFacts){
        .device = status.st_dev,
        .inode = status.st_ino,
        .owner = status.st_uid,
        .size = status.st_size,
        .modified_ns = status.st_mtim.tv_sec * (uint64_t)NS_PER_S + status.st_mtim.tv_nsec,
    };
    bool is_local = is_among(filesystem.f_type, local);
    /* A file that is nearly all holes would cost the target nothing, and us hours. */
    if (is_local && (status.st_size - MAX_HOLES) / MAX_SPARSENESS > status.st_blocks * 512)
        return -1;

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || is_local)
        return g_steal_fd(&fd);
    return copy_pieces(request, fd, &(FilePiece){.size = status.st_size}, 1);
}

static int serve_request(FileRequest *request, int root)
{
    if (request->piece_count) {
        g_auto(Fd) memory = open(request->path, O_RDONLY);
        return copy_pieces(request, memory, request->pieces, request->piece_count);
    }
    g_auto(Fd) found = root >= 0 ? find_in_root(request, root) : open(request->path, O_PATH);
    return open_regular(request, found);
}

void file_worker_run(void *request)
{
    for (bool wanted = true; wanted;) {
        g_auto(Fd) root = -1;
        if (!message_receive(WORKER_SOCKET, &(char){0}, 1, &root))
            break;
        g_auto(Fd) file = serve_request(request, root);
        wanted = message_send(WORKER_SOCKET, "", 1, file);
    }
}
