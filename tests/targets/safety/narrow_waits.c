/* A 32-bit program that polls with a call that a stop would fail, and then sleeps. It needs no
 * 32-bit C library. */
enum {
    EXIT = 1,
    NANOSLEEP = 162, /* sync, to a 64-bit program */
    SIGTIMEDWAIT = 177,
    EAGAIN = 11,
};

static long call(long number, long a, long b, long c)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(8) : "memory");
    return number;
}

void start(void);

void start(void)
{
    static const long no_signals[2], moment[] = {0, 1000}, nap[] = {0, 100000000};
    for (int i = 0; i < 2000; i++)
        if (call(SIGTIMEDWAIT, (long)no_signals, 0, (long)moment) != -EAGAIN)
            call(EXIT, 1, 0, 0);
    call(EXIT, call(NANOSLEEP, (long)nap, 0, 0), 0, 0);
}
