/* Waits at the bottom of 700 calls. */
#include "target.h"

FRAME void descend(int levels) // NOLINT(misc-no-recursion)
{
    if (levels) {
        descend(levels - 1);
        return;
    }
    say_ready();
    pause();
}

int main(void)
{
    descend(700);
}
