/* What a place alone does not tell. One function can wait for a client under one caller and for a
 * lock under another, and one caller's time can be spread over many places. */
#pragma once

#include "analysis/grouping.h"

/* The function of the stack's place, and those of the program's own frames that lead to it. */
GPtrArray *stack_own_functions(const Stack *stack);

/* Groups by key_place or key_line, and divides a place where the callers part, if two parts or more
 * have `least_ns` each. What is left of such a place is a group too; see place_is_remainder. */
GPtrArray *samples_places(const GPtrArray *samples, GroupKey (*key_of)(const Sample *),
                          int64_t least_ns);
bool place_is_remainder(const Group *place);

/* How many own functions, up to `most`, nearly all of the group's time has in common. */
unsigned place_shared_frames(const Group *place, unsigned most);

/* How many of the first stack's own functions it takes to tell it from the second. 0 if they have
 * different places, or no difference. */
unsigned stacks_parting(const Stack *stack, const Stack *other);

/* An array of FunctionTime: the innermost functions that hold much of the time, though not nearly
 * all, and divide it among their callees. */
GArray *samples_common_callers(const Profile *profile, const GPtrArray *samples);
