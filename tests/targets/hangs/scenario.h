/* A program that plays the scenario named by its first argument. Threads never block but in their
 * final wait, so a test knows that all is set once none of them runs. */
#pragma once

#include "target.h"

#include <sched.h>
#include <stdatomic.h>

typedef struct {
    const char *name;
    void (*play)(void);
} Scenario;

#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }

static inline void meet(atomic_int *arrived, int count)
{
    for (++*arrived; *arrived < count;)
        sched_yield();
}

static inline void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static inline int play(const Scenario *scenarios, const char *name)
{
    while (scenarios->name && strcmp(scenarios->name, name) != 0)
        scenarios++;
    CHECK(scenarios->name);
    say_ready();
    scenarios->play();
    rest(NULL);
    return 0;
}
