#include "arch/perf.h"

#include <asm/perf_regs.h>

/* Places among the values, which leave out the segment registers. */
enum {
    AX,
    BX,
    CX,
    DX,
    SI,
    DI,
    BP,
    SP,
    IP,
    FLAGS,
    R8,
    R11 = R8 + 3,
};

uint64_t arch_perf_register_mask(void)
{
    return ((UINT64_C(2) << PERF_REG_X86_FLAGS) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8;
}

Registers arch_perf_registers(const uint64_t *values)
{
    static const int in_dwarf_order[REGISTER_COUNT] = {AX,     DX,     CX,     BX,     SI,     DI,
                                                       BP,     SP,     R8,     R8 + 1, R8 + 2, R11,
                                                       R8 + 4, R8 + 5, R8 + 6, R8 + 7, IP};
    Registers registers = {0};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, i, values[in_dwarf_order[i]]);
    return registers;
}

/* That is where the syscall instruction saves them. */
bool arch_perf_is_in_syscall(const uint64_t *values)
{
    return values[CX] == values[IP] && values[R11] == values[FLAGS];
}
