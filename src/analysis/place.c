#include "analysis/place.h"

Place stack_find_place(const Stack *stack)
{
    const Function *callee = NULL;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Location *location = stack->locations[i];
        if (location->own_line)
            return (Place){location, location->own_line, callee};
        callee = location->lines[location->line_count - 1].function;
    }
    return (Place){stack->locations[0], stack->locations[0]->lines, NULL};
}

const Line *stack_place(const Stack *stack)
{
    return stack_find_place(stack).line;
}
