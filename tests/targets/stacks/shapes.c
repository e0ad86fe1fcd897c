/* A short run through frames of every shape, for the single-stepper. */
#include "target.h"

#include <alloca.h>

static volatile int sink;

FRAME void use(const volatile char *bytes)
{
    sink += bytes != NULL;
    sink += getppid();
}

FRAME void many_arguments(long a, long b, long c, long d, long e, long f, long g, long h)
{
    sink += a + b + c + d + e + f + g + h;
    use(NULL);
}

FRAME void with_stack_arguments(void)
{
    many_arguments(sink, 2, 3, 4, 5, 6, sink, 8);
    use(NULL);
}

/* Its buffer covers what the calls before it left on the stack. */
FRAME void with_alloca(size_t size)
{
    with_stack_arguments();
    use(alloca(size));
}

FRAME void with_alignment(void)
{
    _Alignas(64) char bytes[64];
    use(bytes);
}

FRAME void with_both(size_t size)
{
    _Alignas(64) char bytes[64];
    use(bytes);
    use(alloca(size));
}

FRAME void with_large_frame(void)
{
    char bytes[40000];
    use(bytes);
}

/* Saves vector registers, for which libunwind has no columns. */
__attribute__((ms_abi)) FRAME void with_windows_convention(void)
{
    use(NULL);
}

FRAME void with_switch(int choice)
{
    switch (choice) {
    case 0:
        with_alloca(600 + sink % 2);
        break;
    case 1:
        with_alignment();
        break;
    case 2:
        with_both(100 + sink % 2);
        break;
    case 3:
        with_large_frame();
        break;
    case 4:
        with_windows_convention();
        break;
    default:
        with_stack_arguments();
    }
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

int main(void)
{
    char words[][8] = {"c", "a", "b"}, text[32];
    for (int round = 0; round < 12; round++) {
        with_switch(round % 6);
        if (round % 6 == 5)
            snprintf(text, sizeof text, "%s %.2f", words[0], now());
    }
    qsort(words, 3, sizeof words[0], compare);
    return 0;
}
