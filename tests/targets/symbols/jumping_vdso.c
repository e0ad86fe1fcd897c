/* Shaped like the vDSO of many kernels: the entry only jumps to a function that has no name. */
__attribute__((noinline)) static int read_clock(int clock)
{
    return clock * 7;
}

int __vdso_clock_gettime(int clock);
int __vdso_clock_gettime(int clock)
{
    __asm__(".fill 200, 1, 0x90"); /* too far for a short jump */
    return read_clock(clock);
}
