#include "analysis/place.h"

#include "profile/own_code.h"

#include <string.h>

static bool is_python(const Location *location)
{
    const Function *function = location->lines->function;
    return !location->binary && frame_is_python("", function->name, function->file);
}

/* Under Python, a native library that is installed is one more package. Where all is installed, the
 * innermost Python frame says the most. */
static bool find_python_place(const Stack *stack, Place *place)
{
    uint32_t end = stack->depth;
    while (end && !is_python(stack->locations[end - 1]))
        end--;
    const Function *callee = NULL;
    *place = (Place){0};
    for (uint32_t i = 0; i < end; i++) {
        const Location *location = stack->locations[i];
        const char *binary = location->binary ? location->binary->path : "";
        if (location->own_line && !strstr(binary, "/lib/") && !strstr(binary, "/lib64/")) {
            *place = (Place){location, location->own_line, callee};
            break;
        }
        if (!place->location && is_python(location))
            *place = (Place){location, location->lines, callee};
        callee = location->lines[location->line_count - 1].function;
    }
    return place->location;
}

Place stack_find_place(const Stack *stack)
{
    Place python;
    if (find_python_place(stack, &python))
        return python;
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
