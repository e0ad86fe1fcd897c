/* For the single-stepper: first calls, which pass the PLT and the dynamic loader, then the vDSO. */
#include "target.h"

int main(void)
{
    __asm__ volatile("int3");
    _exit(getppid() + now() < 0);
}
