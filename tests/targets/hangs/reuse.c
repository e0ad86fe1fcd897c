/* Blocks on two FIFOs in turn, under the same descriptor. */
#include "target.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    ROUNDS = 20
};

static void *feed(void *unused)
{
    for (int i = 0; i < 2 * ROUNDS; i++) {
        int fd = open(i % 2 ? "second" : "first", O_WRONLY);
        usleep(15000);
        CHECK(write(fd, "", 1) == 1 && close(fd) == 0);
    }
    return unused;
}

static void read_as_input(const char *path)
{
    char byte;
    int fd = open(path, O_RDONLY);
    CHECK(dup2(fd, STDIN_FILENO) == STDIN_FILENO && close(fd) == 0);
    while (read(STDIN_FILENO, &byte, 1) == 1)
        continue;
}

FRAME void read_first(void)
{
    read_as_input("first");
}

FRAME void read_second(void)
{
    read_as_input("second");
}

int main(void)
{
    CHECK(mkfifo("first", 0600) == 0 && mkfifo("second", 0600) == 0);
    start_thread("feeder", feed, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        read_first();
        read_second();
    }
    return 0;
}
