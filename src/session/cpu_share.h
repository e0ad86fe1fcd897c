/* Beside hundreds of runnable threads, a fair share of a CPU is too little for a single tick. With
 * privilege, wcprof then lowers its nice value just enough to be sure of a small share. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    double share; /* of the machine */
    int nice;     /* as last set; any other value is the user's choice, and stays */
    int64_t next_check_ns;
} CpuShare;

/* Follows the load, once a second, for the calling thread and another, if `tid` is not 0. */
void cpu_share_keep(CpuShare *share, pid_t tid);
