/* Lists a FOLDER of COUNT entries over and over, trusting one call to return them all. */
#include "safety/thread_time.h"
#include "target.h"

#include <dirent.h>
#include <fcntl.h>

int main(int argc, char **argv)
{
    static _Alignas(8) char entries[1 << 20];
    CHECK(argc == 3);
    int folder = open(argv[1], O_RDONLY | O_DIRECTORY);
    for (double end = thread_seconds() + 0.05; thread_seconds() < end;) {
        CHECK(lseek(folder, 0, SEEK_SET) == 0);
        ssize_t size = getdents64(folder, entries, sizeof entries);
        long count = 0;
        for (ssize_t at = 0; at < size; count++)
            at += ((struct dirent64 *)(entries + at))->d_reclen;
        CHECK(count == strtol(argv[2], NULL, 10));
    }
}
