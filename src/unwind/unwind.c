#include "unwind/unwind.h"

#include "unwind/cfi.h"

#include <libunwind-ptrace.h>

struct Unwinder {
    Cfi *cfi;
};

Unwinder *unwinder_new(void)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    unwinder->cfi = cfi_new();
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    cfi_free(unwinder->cfi);
    g_free(unwinder);
}

static EntryTable *entries_of(Module *module)
{
    if (!module_data(module, MODULE_UNWIND_DATA))
        module_set_data(module, MODULE_UNWIND_DATA, entry_table_new(module),
                        (GDestroyNotify)entry_table_free);
    return module_data(module, MODULE_UNWIND_DATA);
}

static bool apply_rules(const RuleSet *set, Stack *stack, const Registers *callee,
                        Registers *caller)
{
    *caller = *callee;
    caller->known &= set->kept;
    for (const Rule *rule = set->rules; rule < set->rules + set->count; rule++) {
        uint64_t value = callee->value[rule->base] + rule->offset;
        if (registers_know(callee, rule->base) && (!rule->load || stack_read(stack, value, &value)))
            registers_set(caller, rule->target, value);
    }
    return registers_know(caller, REGISTER_SP) && registers_know(caller, REGISTER_PC);
}

static WalkEnd walk_stack(Unwinder *unwinder, AddressSpace *space, Stack *stack, Walk *walk)
{
    Registers frame = stack->snapshot->registers, caller;
    for (walk->depth = 0; walk->depth < MAX_FRAMES; frame = caller) {
        uint64_t address = frame.value[REGISTER_PC] - (walk->depth || stack->snapshot->in_syscall);
        const CodeRange *code = address_space_find_code(space, address);
        if (code || !walk->depth)
            walk->addresses[walk->depth++] = address;
        UnwindEntry entry;
        if (!code || !code->module ||
            !entry_table_find(entries_of(code->module), address - code->bias, &entry))
            break;
        RuleSet rules;
        CfiProgram *program = NULL;
        uint32_t missing;
        CfiResult row = cfi_decode(unwinder->cfi, &entry, address - code->bias, &rules, &program);
        if (row == CFI_OUTERMOST)
            return WALK_WHOLE;
        bool stepped = program ? cfi_run(unwinder->cfi, program, stack, &frame, &caller, &missing)
                               : row == CFI_RULES && apply_rules(&rules, stack, &frame, &caller);
        g_clear_pointer(&program, cfi_program_free);
        if (!stepped)
            break;
    }
    return stack->out_of_copy ? WALK_OUT_OF_COPY : WALK_TRUNCATED;
}

void unwind_snapshot(Unwinder *unwinder, AddressSpace *space, const Snapshot *snapshot, Walk *walk)
{
    walk->end = walk_stack(unwinder, space, &(Stack){.snapshot = snapshot}, walk);
}

void unwind_held_thread(Unwinder *unwinder, AddressSpace *space, pid_t tid, const Snapshot *top,
                        Walk *walk)
{
    Snapshot registers = {.registers = top->registers, .in_syscall = top->in_syscall};
    Stack stack = {.snapshot = &registers, .held = _UPT_create(tid)};
    walk->end = walk_stack(unwinder, space, &stack, walk);
    _UPT_destroy(stack.held);
}

bool unwind_function_start(Module *module, uint64_t address, uint64_t *start)
{
    UnwindEntry entry;
    if (!entry_table_find(entries_of(module), address, &entry))
        return false;
    *start = entry.start;
    return true;
}
