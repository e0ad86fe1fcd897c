/* COUNT threads that each run for 100 µs ten times a second, until standard input ends. */
#include "target.h"

FRAME void *wake_often(void *unused)
{
    for (usleep(random() % 100000);; usleep(100000))
        spin_until(now() + 100e-6);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        start_thread("waker", wake_often, NULL);
    say_ready();
    while (getchar() != EOF)
        continue;
}
