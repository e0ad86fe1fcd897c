#include "unwind/link_register.h"

#include "unwind/sections.h"

enum {
    MAX_CALLER_FRAME = 16 << 10,
    MAX_FUNCTION_SIZE = 64 << 10,
    MAX_TAIL_CALLS = 3,
    FRAME_RECORD_SIZE = 16, /* a saved FP, and above it the return address */
};

typedef struct {
    Walker *walker;
    const Frame *leaf;
    uint64_t sp, slot; /* the caller's SP, and where its return address is supposed to be */
    Frame found;
    size_t sites;
    bool is_ambiguous;
} CallerSearch;

/* The function that the call before a spot enters; no code if it went through a pointer. */
static Spot find_callee(Walker *walker, const Spot *spot)
{
    Row *row = spot->row;
    const CodeRange *code = spot->code;
    uint64_t address = row->call_target;
    if (!row->after_call || row->call_kind == TARGET_COMPUTED)
        return (Spot){0};
    if (row->call_kind != TARGET_DIRECT) {
        const char *name = row_link(row, code->module).name;
        Elf64_Sym symbol;
        if (!name || !(code = address_space_find_export(walker->space, name, &symbol)))
            return (Spot){0};
        address = symbol.st_value;
    }
    return (Spot){code, row_at(code->module, address, false)};
}

static const Rule *rule_for(const Row *row, int target)
{
    for (size_t i = 0; row->kind == ROW_RULES && i < row->rule_count; i++)
        if (row->rules[i].target == target)
            return &row->rules[i];
    return NULL;
}

static void try_site(CallerSearch *search, const Spot *site)
{
    const Rule *rule = rule_for(site->row, REGISTER_PC);
    if (!rule || !rule->load ||
        (rule->base == REGISTER_SP ? search->sp + rule->offset != search->slot
                                   : rule->base != REGISTER_FP) ||
        call_reaches(search->walker, site, &search->leaf->spot) != REACH_SURELY)
        return;
    Frame caller = {.spot = *site, .behind = true};
    registers_set(&caller.registers, REGISTER_SP, search->sp);
    registers_set(&caller.registers, REGISTER_PC, site->row->pc + site->code->bias);
    if (rule->base == REGISTER_FP)
        registers_set(&caller.registers, REGISTER_FP, search->slot - rule->offset);
    if (search->sites++)
        search->is_ambiguous |= search->found.spot.row->start != site->row->start;
    else
        search->found = caller;
}

static void try_function(CallerSearch *search, const Spot *function, int tail_calls)
{
    Module *module = function->code->module;
    uint64_t start = function->row->start, end = function->row->end;
    Code code = module_code(module, start);
    for (Instruction step = {.next = start}; step.next < MIN(end, start + MAX_FUNCTION_SIZE);) {
        step = arch_decode(&code, step.next);
        if (step.operation == OP_CALL && step.target == TARGET_DIRECT)
            try_site(search, &(Spot){function->code, row_at(module, step.next, true)});
        else if (step.operation == OP_JUMP && step.target == TARGET_DIRECT &&
                 step.value - start >= end - start && tail_calls < MAX_TAIL_CALLS &&
                 search->walker->trial_steps++ < MAX_FRAMES)
            try_function(search, &(Spot){function->code, row_at(module, step.value, false)},
                         tail_calls + 1);
    }
}

Step step_without_link(Walker *walker, Frame *frame)
{
    /* Calls can be matched only to a function whose start is known, and not to a stub of the PLT.
     */
    const Row *row = frame->spot.row;
    const Rule *sp = row && row->start ? rule_for(row, REGISTER_SP) : NULL;
    if (!sp || sp->base != REGISTER_SP || sp->load)
        return STEP_STUCK;
    CallerSearch search = {walker, frame, .sp = frame_sp(frame) + sp->offset};
    uint64_t word, end = MIN(stack_end(&walker->stack, search.sp), search.sp + MAX_CALLER_FRAME);
    for (search.slot = search.sp; search.slot < end; search.slot += sizeof word) {
        /* Below a record at the bottom of its frame, there is no room for a leftover. */
        if (search.sites && search.slot == search.sp + FRAME_RECORD_SIZE)
            break;
        Spot spot;
        if (!stack_read(&walker->stack, search.slot, &word) ||
            !find_return_spot(walker, word, &spot) || !spot.row)
            continue;
        Spot function = find_callee(walker, &spot);
        size_t before = search.sites;
        if (function.code)
            try_function(&search, &function, 0);
        search.is_ambiguous |= before && search.sites > before;
    }
    if (!search.sites || search.is_ambiguous)
        return STEP_STUCK;
    *frame = search.found;
    frame->is_vague = search.sites > 1;
    return STEP_DONE;
}
