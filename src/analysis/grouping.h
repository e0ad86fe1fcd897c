/* Sorts samples into groups, by whatever a view tells them apart by. */
#pragma once

#include "profile/profile.h"

/* Pointers, such as a profile's strings, and numbers. Unused parts are 0. */
typedef struct {
    uintptr_t parts[4];
} GroupKey;

#define GROUP_KEY(a, b, c, d)                                                                      \
    ((GroupKey){{(uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d)}})

typedef struct {
    GroupKey key;
    GPtrArray *samples;
    const Sample *heaviest;
    int64_t wall_ns, state_ns[STATE_COUNT]; /* stateless time is in no state */
    int64_t mode_ns[MODE_COUNT];            /* the running time again */
} Group;

static inline int64_t group_cpu_wait_ns(const Group *group)
{
    return group->mode_ns[MODE_QUEUED] + group->mode_ns[MODE_THROTTLED];
}

/* Adds the other's times, but not its samples. */
void group_add_times(Group *group, const Group *other);
void group_free(void *group);

typedef struct Grouping Grouping;

Grouping *grouping_new(void);
Group *grouping_add(Grouping *grouping, GroupKey key, const Sample *sample);
/* Frees the grouping, and returns an array that owns its groups, by falling time. */
GPtrArray *grouping_finish(Grouping *grouping);

/* All of the above at once. */
GPtrArray *samples_group(const GPtrArray *samples, GroupKey (*key_of)(const Sample *sample));

/* The times of all the samples, in a Group that lists none. */
Group samples_times(const GPtrArray *samples);

/* Keys for it. */
GroupKey key_thread(const Sample *sample); /* under whatever names it had */
GroupKey key_thread_name(const Sample *sample);
GroupKey key_process(const Sample *sample);
GroupKey key_state(const Sample *sample);
GroupKey key_mode(const Sample *sample); /* and the state */
GroupKey key_holder(const Sample *sample);
/* The state, the call and the place: a function if running, else one line of it. Time in the
 * kernel is apart. Waiting for a CPU has a mode and no place, since it says little about one. */
GroupKey key_place(const Sample *sample);
GroupKey key_line(const Sample *sample); /* the same, whatever the call */
/* The state, the mode, the wait and the whole stack. */
GroupKey key_stack(const Sample *sample);
