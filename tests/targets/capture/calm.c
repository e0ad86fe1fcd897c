/* calm spin|wait: keeps to one state, and for each line of input leaves it for 20 ms, one frame
 * deeper than the last time. Then it prints how many seconds that took, less its time queued. */
#include "target.h"

#include <fcntl.h>

static bool spins;

FRAME void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else if (spins)
        usleep(20000);
    else
        spin_until(now() + 0.02);
}

int main(int argc, char **argv)
{
    spins = argc > 1 && !strcmp(argv[1], "spin");
    CHECK(fcntl(STDIN_FILENO, F_SETFL, spins ? O_NONBLOCK : 0) == 0);
    say_ready();
    int depth = 0;
    for (ssize_t size; (size = read(STDIN_FILENO, &(char){0}, 1));) {
        if (size < 0)
            continue;
        double began = now() - queued_time();
        descend(depth++);
        dprintf(STDOUT_FILENO, "%f\n", now() - queued_time() - began);
    }
}
