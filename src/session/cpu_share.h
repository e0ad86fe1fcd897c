/* Beside hundreds of runnable threads, a fair share of a CPU is too little for a single tick. With
 * privilege, wcprof then raises its priority, so that the little it needs comes promptly. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It starts as zeros. */
typedef struct {
    bool is_overloaded; /* the machine, at the last check */
    int nice;           /* as last set; any other value is the user's choice, and stays */
    bool is_real_time;
    int64_t next_check_ns;
} CpuShare;

/* Follows the load, a few times a second, for wcprof's threads and its worker processes. */
void cpu_share_keep(CpuShare *share);
