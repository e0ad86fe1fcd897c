/* Opens, reads and closes FILE over and over. With no signal handlers, no call may fail. */
#include "target.h"

#include <fcntl.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (double end = now() + 1; now() < end;) {
        char block[512];
        int fd = open(argv[1], O_RDONLY);
        CHECK(fd >= 0 && !fstat(fd, &(struct stat){0}));
        CHECK(read(fd, block, sizeof block) == sizeof block);
        CHECK(!close(fd));
    }
}
