#include "unwind/other_stack.h"

enum {
    MAX_DISTANCE = 512,  /* between a pointer into a stack and what a step reads through it */
    MAX_PLACE = 1 << 10, /* between the frame's SP and that pointer */
    LARGEST_FRAME = 1 << 20,
};

static bool is_on_other_stack(const Maps *maps, uint64_t sp, uint64_t address)
{
    const Mapping *mapping = maps_find(maps, address);
    if (!mapping) /* the heap may have grown since the mappings were read */
        return address - sp > MAX_STACK_SIZE;
    return mapping->writable &&
           (mapping != maps_find(maps, sp) || address + RED_ZONE_SIZE - sp > LARGEST_FRAME);
}

static bool points_near(uint64_t pointer, uint64_t address)
{
    return address + RED_ZONE_SIZE - pointer < MAX_DISTANCE;
}

/* From just above the return address to the frame's SP. Where a call pushes that address, it is 0.
 * Otherwise the callee has put it anywhere in its own frame, or has left it in its register. */
static int32_t gap_below(Walker *walker, const Frame *frame)
{
    uint64_t leaf_sp = walker->stack.snapshot->registers.value[REGISTER_SP], word;
    int32_t gap = 0;
    while (LINK_REGISTERS && gap < MAX_PLACE && frame_sp(frame) - gap != leaf_sp &&
           !(stack_read(&walker->stack, frame_sp(frame) - gap - sizeof word, &word) &&
             arch_code_address(word) == frame->registers.value[REGISTER_PC]))
        gap += sizeof word;
    return gap;
}

StackLink find_link_to_other_stack(Walker *walker, const Frame *frame, uint64_t missed)
{
    const Row *row = frame->spot.row;
    uint64_t pc = frame->registers.value[REGISTER_PC], sp = frame_sp(frame);
    uint64_t word;
    if (!row || (row->kind != ROW_RULES && row->kind != ROW_PROGRAM) || !missed || row->interrupted)
        return (StackLink){0};
    int32_t gap = gap_below(walker, frame);
    if (row->saves_goroutine)
        return (StackLink){pc, LINK_TO_GOROUTINE, gap + row->goroutine_place};
    if (!is_on_other_stack(address_space_maps(walker->space), sp, missed))
        return (StackLink){0};
    /* A table's expression finds the pointer in the frame itself. A register has been saved by a
     * callee, or else still holds it. */
    int direction = row->kind == ROW_PROGRAM ? 8 : -8;
    const Registers *leaf = &walker->stack.snapshot->registers;
    for (int place = MIN(direction, 0);
         abs(place) < MAX_PLACE && sp + place != leaf->value[REGISTER_SP] - 8; place += direction)
        if (stack_read(&walker->stack, sp + place, &word) && points_near(word, missed))
            return (StackLink){pc, LINK_ON_STACK, gap + place};
    for (int number = 0; number < REGISTER_PC; number++)
        if (registers_know(&frame->registers, number) && registers_know(leaf, number) &&
            points_near(leaf->value[number], missed))
            return (StackLink){pc, LINK_IN_REGISTER, number};
    return (StackLink){0};
}
