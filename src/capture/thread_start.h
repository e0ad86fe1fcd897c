/* Above its outermost frame, a thread's stack holds some pages of the C library's own data. Their
 * size is the same for all threads of a program, so once one walk has shown it they are not copied.
 */
#pragma once

#include "capture/snapshot.h"

#include <stdatomic.h>

/* All zeros until it is learned. The sizes count down from the end of a stack's mapping. */
typedef struct {
    uint64_t unused_size;
    uint64_t slot_depth;
    _Atomic uint64_t return_address; /* which that slot holds */
} ThreadStart;

/* From a whole walk over `stack`, whose outermost frame has this SP and is returned to there. */
void thread_start_learn(ThreadStart *start, const MemoryCopy *stack, uint64_t sp,
                        uint64_t return_address);
/* Where the frames of a thread end, if its stack ends at `end` and it is like the others. */
uint64_t thread_start_guess(const ThreadStart *start, uint64_t end);
/* Whether a copy up to that guess proves it. */
bool thread_start_is_in(const ThreadStart *start, const MemoryCopy *stack, uint64_t end);
