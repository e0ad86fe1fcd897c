/* 20 threads that wake 20 times a second. They wait in `before` until a line of input, and then in
 * `after`, with the same call. */
#include "target.h"

#include <stdatomic.h>
#include <stdbool.h>

static atomic_bool has_input;

FRAME void before(void)
{
    usleep(50000);
}

FRAME void after(void)
{
    usleep(50000);
}

static pthread_barrier_t moved;

FRAME void *work(void *unused)
{
    while (!has_input)
        before();
    pthread_barrier_wait(&moved);
    for (;;)
        after();
    return unused;
}

int main(void)
{
    pthread_barrier_init(&moved, NULL, 20 + 1);
    for (int i = 0; i < 20; i++)
        start_thread("pool", work, NULL);
    say_ready();
    getchar();
    has_input = true;
    pthread_barrier_wait(&moved);
    say_ready();
    getchar();
}
