/* Sleeps in NAME, below an inlined call. As a program it does so until a byte of input comes, or
 * for the milliseconds that its argument gives. As a library it offers `enter`. */
#include "target.h"

#include <poll.h>

#ifndef NAME
#define NAME private_nap
#endif

FRAME int NAME(int ms)
{
    struct pollfd input = {.fd = ms < 0 ? STDIN_FILENO : -1, .events = POLLIN};
    say_ready();
    return poll(&input, 1, ms) && read(STDIN_FILENO, &(char){0}, 1) < 0;
}

__attribute__((always_inline)) static inline int inlined_step(int ms)
{
    return NAME(ms) * 3;
}

int enter(int ms);
__attribute__((noinline)) int enter(int ms)
{
    return inlined_step(ms) * 5;
}

int main(int argc, char **argv)
{
    return enter(argc > 1 ? atoi(argv[1]) : -1) != 0;
}
