/* Sleeps 100 ms in one function, then in another. Argument: the second sleep's milliseconds. */
#include "target.h"

FRAME void prepare(void)
{
    CHECK(!usleep(100000));
}

FRAME void fetch(long ms)
{
    CHECK(!usleep(ms * 1000));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    prepare();
    fetch(strtol(argv[1], NULL, 10));
}
