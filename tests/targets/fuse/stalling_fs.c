/* stalling_fs SOURCE MOUNTPOINT [SECONDS]: shows the files of SOURCE, read-only. While SOURCE/stall
 * exists, it takes each request and does not answer, which no signal to the caller can end.
 * It unmounts and exits at SIGTERM, or once it has kept a request for SECONDS.
 * Build it with -I/usr/include/fuse3 -lfuse3. */
#define FUSE_USE_VERSION 31

#include "target.h"

#include <fcntl.h>
#include <fuse.h>
#include <signal.h>
#include <sys/stat.h>

static int source;
static double patience = 60;

static void stall(void)
{
    for (double deadline = now() + patience; faccessat(source, "stall", F_OK, 0) == 0;) {
        if (now() > deadline) {
            raise(SIGTERM);
            return;
        }
        usleep(10000);
    }
}

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    stall();
    return fstatat(source, path + 1, status, AT_EMPTY_PATH) ? -errno : 0;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
    stall();
    int fd = openat(source, path + 1, O_RDONLY);
    file->fh = fd;
    return fd < 0 ? -errno : 0;
}

static int read_file(const char *path, char *buffer, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    (void)path;
    stall();
    ssize_t count = pread(file->fh, buffer, size, offset);
    return count < 0 ? -errno : count;
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .getattr = get_attributes,
        .open = open_file,
        .read = read_file,
    };
    CHECK(argc >= 3 && (source = open(argv[1], O_PATH | O_DIRECTORY)) >= 0);
    if (argc > 3)
        patience = strtod(argv[3], NULL);
    struct fuse_args options = FUSE_ARGS_INIT(1, argv);
    struct fuse *fuse = fuse_new(&options, &operations, sizeof operations, NULL);
    CHECK(fuse && fuse_mount(fuse, argv[2]) == 0);
    CHECK(fuse_set_signal_handlers(fuse_get_session(fuse)) == 0);
    say_ready();
    fuse_loop(fuse);
    fuse_unmount(fuse);
    return 0;
}
