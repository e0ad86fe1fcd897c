/* Sleeps for a moment at the bottom of 700 calls. */
#include "target.h"

FRAME void descend(int levels) // NOLINT(misc-no-recursion)
{
    if (levels)
        descend(levels - 1);
    else
        CHECK(!usleep(300000));
}

int main(void)
{
    descend(700);
}
