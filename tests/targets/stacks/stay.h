/* Where a thread of these programs ends up for good: spinning, or blocked in read. */
#pragma once

#include "target.h"

#define INLINE __attribute__((always_inline)) static inline

static volatile bool leaving;
static int never_written[2];
static int arrivals;

/* The compiler must not optimise the memory away. */
#define keep(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

INLINE void arrive(void)
{
    __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
}

static __thread bool blocks;

INLINE void stay(void)
{
    char byte;
    arrive();
    if (blocks)
        leaving = read(never_written[0], &byte, 1);
    while (!leaving)
        continue;
}

typedef struct {
    const char *name;
    void (*visit)(void);
} Place;

static void *run_blocked(void *place)
{
    blocks = true;
    ((const Place *)place)->visit();
    return (void *)&leaving;
}

static void *run_running(void *place)
{
    ((const Place *)place)->visit();
    leaving = true;
    return NULL;
}

/* Starts two threads for each place, r-NAME and b-NAME, and waits until all have arrived. */
static void visit_places(const Place *places, int count)
{
    CHECK(pipe(never_written) == 0);
    for (int i = 0; i < 2 * count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%c-%s", "rb"[i % 2], places[i / 2].name);
        start_thread(name, i % 2 ? run_blocked : run_running, (void *)&places[i / 2]);
    }
    while (__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) < 2 * count)
        usleep(1000);
    say_ready();
}
