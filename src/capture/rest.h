/* Keeps thousands of idle processes cheap. Among many, a process in which no thread has run rests:
 * only its CPU clock is read, and it gets a whole look when that moves, and now and then. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct WatchedProcess WatchedProcess;

typedef struct {
    int64_t cpu_ns;        /* its clock, as last read */
    int64_t next_check_ns; /* of that clock */
    int64_t until_ns;      /* 0 unless it rests */
} Rest;

/* Whether this tick can leave the process out. */
bool rest_passes_over(WatchedProcess *process);
/* Call it after a whole look. */
void rest_consider(WatchedProcess *process);
