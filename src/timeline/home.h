/* Learns where one thread waits for work, which is its home, and how long it usually stays away.
 * It knows stacks only by a key and a depth. Where it is in doubt a wait is home, so that an idle
 * thread is never said to stall. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order of how surely a wait is one for work. */
typedef enum {
    IDLING_NEVER,     /* for a lock, a disk, a child, or room to write */
    IDLING_MAYBE,     /* a read or a sleep */
    IDLING_OFTEN,     /* poll, select */
    IDLING_CONDITION, /* always home: runtimes park their threads in many places */
    IDLING_EVENTS,    /* epoll, accept, a signal */
} Idling;

typedef struct {
    unsigned key, depth; /* of its stack, without the C library's and the kernel's frames */
    Idling idling;
    unsigned visits;
} KnownWait;

enum {
    KNOWN_WAITS = 12,
    KNOWN_TRIPS = 15,
};

/* All zeros for a thread that is new. */
typedef struct {
    KnownWait waits[KNOWN_WAITS];
    int64_t home_ns, away_ns;      /* of the last seconds */
    int64_t trips_ns[KNOWN_TRIPS]; /* the last times away; 0 for one too brief to be seen */
    unsigned trips;
} Home;

Idling idling_of_syscall(const char *name);

/* NULL if the thread has not been seen to wait there. */
const KnownWait *home_find_wait(const Home *home, unsigned key);
/* Notes that the thread has begun to wait. */
void home_visit(Home *home, KnownWait wait);
bool home_includes(const Home *home, unsigned key);

void home_add_stay(Home *home, int64_t ns);
void home_add_trip(Home *home, int64_t ns);

/* Whether this is too long away to be the luck of sampling: a loop that is nearly always busy can
 * come home many times between ticks that all miss it. */
bool home_rules_out_chance(const Home *home, int64_t away_ns, int64_t ticks);
/* Whether it is many times the thread's usual time away. */
bool home_finds_unusual(const Home *home, int64_t away_ns);
