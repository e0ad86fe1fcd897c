/* For the single-stepper: first calls, which pass the PLT and the dynamic loader, then the vDSO. */
#include "stacks/breakpoint.h"
#include "target.h"

int main(void)
{
    breakpoint();
    _exit(getppid() + now() < 0);
}
