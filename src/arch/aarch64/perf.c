#include "arch/perf.h"

#include <string.h>

/* The kernel numbers them as DWARF does. */
uint64_t arch_perf_register_mask(void)
{
    return register_bit(REGISTER_COUNT) - 1;
}

Registers arch_perf_registers(const uint64_t *values)
{
    Registers registers = {.known = arch_perf_register_mask()};
    memcpy(registers.value, values, sizeof registers.value);
    return registers;
}

/* No register tells. A walk checks that the instruction before PC is a system call. */
bool arch_perf_is_in_syscall(__attribute__((unused)) const uint64_t *values)
{
    return true;
}
