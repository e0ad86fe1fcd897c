/* slow_fs MOUNTPOINT MICROSECONDS: a filesystem in which every name is a file of 16 MiB of zeros.
 * Each request takes that long, and fails with EINTR if its caller was interrupted meanwhile. */
#define FUSE_USE_VERSION 31

#include "target.h"

#include <fuse.h>
#include <sys/stat.h>

static useconds_t delay;

static int answer(int result)
{
    usleep(delay);
    return fuse_interrupted() ? -EINTR : result;
}

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    *status =
        (struct stat){.st_mode = path[1] ? S_IFREG | 0444 : S_IFDIR | 0555, .st_size = 16 << 20};
    return answer(0);
}

static int open_file(const char *path, struct fuse_file_info *file)
{
    file->direct_io = !strcmp(path, "/uncached");
    return answer(0);
}

static int read_file(const char *path, char *buffer, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    (void)path, (void)offset, (void)file;
    memset(buffer, 0, size);
    return answer((int)size);
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .getattr = get_attributes,
        .open = open_file,
        .read = read_file,
    };
    CHECK(argc == 3);
    delay = strtoul(argv[2], NULL, 10);
    static char foreground[] = "-f";
    return fuse_main(3, ((char *[]){argv[0], foreground, argv[1], NULL}), &operations, NULL);
}
