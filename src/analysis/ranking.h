/* Functions by the time spent in them. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Function *function;
    int64_t self_ns;  /* as the innermost frame */
    int64_t total_ns; /* anywhere on the stack, counted once however often it recurs */
    int64_t self_mode_ns[MODE_COUNT], total_mode_ns[MODE_COUNT]; /* parts of those */
} FunctionTime;

/* Each takes any of the profile's samples, such as profile->samples. */
int64_t samples_wall_ns(const GPtrArray *samples);
/* The lowest process id, which is most likely the main process's. */
pid_t samples_first_pid(const GPtrArray *samples);
/* The time in stacks that end in this FRAME_ marker. */
int64_t samples_marked_ns(const GPtrArray *samples, const char *marker);
/* An array of FunctionTime for the functions in those samples, by falling self time. Functions of
 * one name are one, as in pprof. */
GArray *rank_functions(const Profile *profile, const GPtrArray *samples);
void rank_by_total(GArray *function_times);
/* Removes the frames that only lead to the others: those in every stack, and those by which the C
 * library starts a process or a thread. Any with time of its own stays. */
void rank_drop_shared(GArray *function_times, const GPtrArray *samples);

/* For sorting with the largest first. */
static inline int compare_falling(int64_t a, int64_t b)
{
    return (a < b) - (a > b);
}

static inline double percent_of(int64_t part, int64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}
