/* Spends its run in one fread of FILE. A second argument bypasses the page cache. */
#include "target.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    int fd = open(argv[1], O_RDONLY | (argc > 2 ? O_DIRECT : 0));
    size_t size = lseek(fd, 0, SEEK_END);
    CHECK(lseek(fd, 0, SEEK_SET) == 0);
    FILE *file = fdopen(fd, "r");
    char *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(file && buffer != MAP_FAILED);
    say_ready();
    getchar();
    size_t got = fread(buffer, 1, size, file); /* the line */
    CHECK(got == size);
    say_ready();
    getchar();
}
