#include "diagnose/calls.h"

#include <string.h>

int call_before_restart(const Syscall *call, const char *wchan)
{
    if (strstr(wchan, "futex"))
        return SYS_futex;
    if (strstr(wchan, "poll"))
        return SYS_poll;
    if (strstr(wchan, "nanosleep")) /* the first argument is a clock's id, or a pointer */
        return call->args[0] < 4096 ? SYS_clock_nanosleep : SYS_nanosleep;
    return call->number;
}
