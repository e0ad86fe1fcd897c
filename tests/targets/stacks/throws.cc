/* Exceptions that pass frames of several shapes, for the single-stepper. */
#include "stacks/breakpoint.h"

#include <alloca.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile int sink;

struct Guard {
    ~Guard()
    {
        sink = sink + 1;
    }
};

FRAME void thrower()
{
    throw 1;
}

FRAME void with_alloca()
{
    __asm__ volatile("" : : "r"(alloca(sink + 32)) : "memory");
    thrower();
    sink = 0;
}

FRAME void with_cleanup()
{
    Guard guard;
    with_alloca();
}

FRAME void catcher(void (*call)())
{
    try {
        call();
    } catch (int) {
        sink = 1;
    }
}

/* The landing pad comes right after the call that throws, so it looks like a return address. */
FRAME void catches_its_own()
{
    try {
        if (sink)
            with_alloca();
        throw 2;
    } catch (int) {
        sink = 2;
    }
}

int main()
{
    catcher(thrower); /* the first throw binds and sorts much */
    breakpoint();
    catcher(with_cleanup);
    catches_its_own();
    _exit(0);
}
