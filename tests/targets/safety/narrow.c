/* A 32-bit program that says "ready" and waits. It needs no 32-bit C library. */
enum {
    WRITE = 4,
    PAUSE = 29,
};

static void call(long number, long a, long b, long c)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
}

void start(void);

void start(void)
{
    call(WRITE, 1, (long)"ready\n", 6);
    call(PAUSE, 0, 0, 0);
}
