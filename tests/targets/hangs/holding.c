/* Threads that queue for one lock on the heap. Two functions hold it, and add up for how long
 * others waited meanwhile; a line of input prints the two sums. With "spin" they compute while
 * they hold it, and otherwise they sleep. */
#include "target.h"

#include <stdatomic.h>

static pthread_mutex_t *lock;
static bool spins;
static atomic_int waiting;
static double in_evict, in_look_up;

static inline __attribute__((always_inline)) void hold(double seconds, double *sum)
{
    double start = now();
    int before = waiting;
    if (spins)
        while (now() < start + seconds)
            continue;
    else
        usleep((useconds_t)(seconds * 1e6));
    *sum += (now() - start) * (before + waiting) / 2;
}

FRAME void evict(void)
{
    hold(0.006, &in_evict);
}

FRAME void look_up(void)
{
    hold(0.001, &in_look_up);
}

FRAME void *serve(void *unused)
{
    for (unsigned turn = 0;; turn++) {
        waiting++;
        pthread_mutex_lock(lock);
        waiting--;
        if (turn % 4)
            look_up();
        else
            evict();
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
