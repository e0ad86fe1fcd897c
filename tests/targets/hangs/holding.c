/* Threads that queue for one lock on the heap. Two functions hold it, and add up for how long
 * others waited meanwhile; a line of input prints the two sums. With "spin" they compute while
 * they hold it, and otherwise they sleep. */
#include "target.h"

#include <stdatomic.h>

static pthread_mutex_t *lock;
static bool spins;
static atomic_int waiting;
static double in_evict, in_look_up;

FRAME void evict(void)
{
    if (!spins)
        usleep(6000);
    for (volatile int i = 0; spins && i < 6000000; i++)
        continue;
}

FRAME void look_up(void)
{
    if (!spins)
        usleep(1000);
    for (volatile int i = 0; spins && i < 1000000; i++)
        continue;
}

FRAME void *serve(void *unused)
{
    for (unsigned turn = 0;; turn++) {
        waiting++;
        pthread_mutex_lock(lock);
        int before = --waiting;
        double start = now();
        if (turn % 4)
            look_up();
        else
            evict();
        *(turn % 4 ? &in_look_up : &in_evict) += (now() - start) * (before + waiting) / 2;
        pthread_mutex_unlock(lock);
        usleep(200);
    }
    return unused;
}

int main(int argc, char **argv)
{
    spins = argc > 1 && !strcmp(argv[1], "spin");
    lock = calloc(1, sizeof *lock);
    for (int i = 0; i < 8; i++)
        start_thread("worker", serve, NULL);
    say_ready();
    while (getchar() != EOF) {
        printf("%f %f\n", in_evict, in_look_up);
        fflush(stdout);
    }
    return 0;
}
