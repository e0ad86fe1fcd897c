#include "unwind/expression.h"

#include <dwarf.h>
#include <glib.h>

enum {
    MAX_OPS = 32, /* in a formula; none of them pushes more than one value */
};

typedef struct {
    StackMemory *memory;
    const Registers *registers;
    RegisterMask missing;
    uint64_t cfa;
    size_t depth;
    uint64_t values[MAX_OPS];
} Machine;

static void move_ops(Formula *formula, Dwarf_Op **room)
{
    formula->ops = memcpy(*room, formula->ops, formula->count * sizeof(Dwarf_Op));
    *room += formula->count;
}

CfiProgram *cfi_program_copy(const CfiProgram *program)
{
    size_t total = program->cfa.count, longest = total;
    for (size_t i = 0; i < program->count; i++) {
        total += program->formulas[i].count;
        longest = MAX(longest, program->formulas[i].count);
    }
    if (longest > MAX_OPS)
        return NULL;
    CfiProgram *copy = g_malloc(sizeof *copy + total * sizeof(Dwarf_Op));
    *copy = *program;
    Dwarf_Op *room = (Dwarf_Op *)(copy + 1);
    move_ops(&copy->cfa, &room);
    for (size_t i = 0; i < copy->count; i++)
        move_ops(&copy->formulas[i], &room);
    return copy;
}

bool cfi_program_jumps_back(const CfiProgram *program)
{
    const Formula *pc = &program->formulas[0];
    return pc->count > 2 && pc->ops[1].atom == DW_OP_breg0 + REGISTER_PC &&
           pc->ops[pc->count - 1].atom == DW_OP_stack_value;
}

static bool push(Machine *machine, uint64_t value)
{
    machine->values[machine->depth++] = value;
    return true;
}

static bool push_register(Machine *machine, uint64_t number, uint64_t offset)
{
    if (number >= REGISTER_COUNT)
        return false;
    if (registers_know(machine->registers, number))
        return push(machine, machine->registers->value[number] + offset);
    machine->missing |= register_bit(number);
    return false;
}

static bool combine(Machine *machine, uint8_t atom)
{
    if (machine->depth < 2)
        return false;
    uint64_t b = machine->values[--machine->depth], a = machine->values[--machine->depth];
    switch (atom) {
    case DW_OP_plus:
        return push(machine, a + b);
    case DW_OP_minus:
        return push(machine, a - b);
    case DW_OP_mul:
        return push(machine, a * b);
    case DW_OP_and:
        return push(machine, a & b);
    case DW_OP_or:
        return push(machine, a | b);
    case DW_OP_shl:
        return b < 64 && push(machine, a << b);
    case DW_OP_shr:
        return b < 64 && push(machine, a >> b);
    case DW_OP_ge:
        return push(machine, (int64_t)a >= (int64_t)b);
    case DW_OP_gt:
        return push(machine, (int64_t)a > (int64_t)b);
    case DW_OP_swap:
        return push(machine, b) && push(machine, a);
    default:
        return false;
    }
}

/* It knows no jumps, so every formula ends. */
static bool execute(Machine *machine, const Dwarf_Op *op)
{
    uint64_t *top = machine->depth ? &machine->values[machine->depth - 1] : NULL;
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, op->atom - DW_OP_breg0, op->number);
    case DW_OP_regx:
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_deref:
        return top && stack_read(machine->memory, *top, top);
    case DW_OP_plus_uconst:
        return push(machine, op->number) && combine(machine, DW_OP_plus);
    case DW_OP_dup:
        return top && push(machine, *top);
    case DW_OP_drop:
        return top && machine->depth--;
    case DW_OP_stack_value:
        return true;
    default:
        return combine(machine, op->atom);
    }
}

static bool evaluate(Machine *machine, const Formula *formula, uint64_t *result)
{
    machine->depth = 0;
    for (size_t i = 0; i < formula->count; i++)
        if (!execute(machine, &formula->ops[i]))
            return false;
    if (machine->depth)
        *result = machine->values[machine->depth - 1];
    return machine->depth;
}

RegisterMask cfi_program_run(const CfiProgram *program, StackMemory *stack, const Registers *callee,
                             Registers *caller)
{
    Machine machine = {.memory = stack, .registers = callee};
    if (!evaluate(&machine, &program->cfa, &machine.cfa))
        return machine.missing;
    for (size_t i = 0; i < program->count; i++) {
        const Formula *formula = &program->formulas[i];
        uint8_t last = formula->ops[formula->count - 1].atom;
        uint64_t value;
        machine.missing = 0;
        if (evaluate(&machine, formula, &value) &&
            (last == DW_OP_stack_value || last == DW_OP_regx || stack_read(stack, value, &value)))
            registers_set(caller, formula->target, value);
        else if (formula->target == REGISTER_SP || formula->target == REGISTER_PC)
            return machine.missing;
    }
    return 0;
}
