/* The main thread waits in `starting` for a line, and then in `serving`. A second thread waits
 * throughout, and with an argument a third one spins. */
#include "target.h"

static void read_line(void)
{
    char byte = 0;
    while (byte != '\n')
        if (read(STDIN_FILENO, &byte, 1) != 1)
            _exit(0);
}

FRAME void *idle(void *unused)
{
    pause();
    return unused;
}

FRAME void *spin(void *unused)
{
    spin_until(now() + 600);
    return unused;
}

FRAME void starting(void)
{
    say_ready();
    read_line();
}

FRAME void serving(void)
{
    say_ready();
    read_line();
}

int main(int argc, char **argv)
{
    (void)argv;
    start_thread("idle", idle, NULL);
    if (argc > 1)
        start_thread("spin", spin, NULL);
    starting();
    serving();
}
