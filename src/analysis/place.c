#include "analysis/place.h"

#include "profile/own_code.h"

static bool has_python_frame(const Stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Function *function = stack->locations[i]->lines->function;
        if (!stack->locations[i]->binary && frame_is_python("", function->name, function->file))
            return true;
    }
    return false;
}

Place stack_find_place(const Stack *stack)
{
    bool under_python = has_python_frame(stack);
    Place place = {stack->locations[0], stack->locations[0]->lines, NULL};
    PlaceRank best = PLACE_NEVER;
    const Function *callee = NULL;
    for (uint32_t i = 0; i < stack->depth && best != PLACE_OWN; i++) {
        const Location *location = stack->locations[i];
        const Line *line = location->own_line ? location->own_line : location->lines;
        PlaceRank rank = location->own_line ? PLACE_OWN : PLACE_NEVER;
        if (under_python)
            rank = frame_rank_under_python(location->binary ? location->binary->path : "",
                                           line->function->name, line->function->file);
        if (rank > best)
            place = (Place){location, line, callee};
        best = MAX(best, rank);
        callee = location->lines[location->line_count - 1].function;
    }
    return place;
}

const Line *stack_place(const Stack *stack)
{
    return stack_find_place(stack).line;
}
