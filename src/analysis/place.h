/* The frame of a stack that a programmer cares about: their own call, not libc's wrapper. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Location *location;
    const Line *line;
    const Function *callee; /* the runtime's function that is called there, or NULL */
} Place;

/* The innermost frame outside the kernel and the language's runtime, or the innermost of all if
 * there is no such frame. The stack must not be empty. */
Place stack_find_place(const Stack *stack);
const Line *stack_place(const Stack *stack);
