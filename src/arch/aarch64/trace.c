/* Follows the flow of control through code that has no unwind entry. */
#include "arch/code.h"

#include "arch/aarch64/path.h"

#include <glib.h>

enum {
    MAX_STEPS = 4096,
    MAX_EPILOGUE_STEPS = 32,
    LAST_CALLS = 2, /* that libgcc makes once it has overwritten its frame */
};

typedef bool Visit(void *context, const Path *path, const Instruction *step);

/* Breadth first, until a visit returns true. REACH_MAYBE if there was too much code. `ends` may be
 * NULL. */
static Reach follow(const Code *code, Path start, Visit *visit, void *context,
                    const FunctionEnds *ends)
{
    g_autoptr(GArray) paths =
        g_array_append_vals(g_array_new(false, false, sizeof start), &start, 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < MIN(paths->len, MAX_STEPS); i++) {
        Path path = g_array_index(paths, Path, i);
        Instruction step = arch_decode(code, path.address);
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(path.address)) || step.operation == OP_INVALID)
            continue;
        if (visit(context, &path, &step))
            return REACH_SURELY;
        path_execute(&path, code, &step);
        path.address = step.value;
        if (step.operation > OP_CALL && step.target == TARGET_DIRECT)
            g_array_append_val(paths, path);
        path.address = step.next;
        if (step.operation != OP_JUMP && step.operation != OP_RETURN &&
            !(step.operation == OP_CALL && ends && ends->ends_function(ends->context, step.next)))
            g_array_append_val(paths, path);
    }
    return paths->len > MAX_STEPS ? REACH_MAYBE : REACH_NEVER;
}

typedef struct {
    const Code *code;
    RuleSet *rules;
} ReturnSearch;

/* A path that has run on past a call that does not return has lost its return address. */
static bool take_return(void *context, const Path *path, const Instruction *step)
{
    enum {
        STUB_REGISTER = 17
    };
    if (!(step->operation == OP_RETURN && step->base == REGISTER_LINK) &&
        !(step->operation == OP_JUMP && step->base == STUB_REGISTER))
        return false;
    const ReturnSearch *search = context;
    bool binds =
        fetch(search->code, path->address - UINT64_C(4) * INSTRUCTION_SIZE) == PUSH_FOR_BINDING;
    RuleSet rules = path_return(path, binds ? 16 : 0);
    if (rules.count)
        *search->rules = rules;
    return rules.count;
}

bool arch_trace_rules(const Code *code, uint64_t address, bool after_call, RuleSet *rules)
{
    ReturnSearch search = {code, rules};
    return follow(code, path_from(address, after_call), take_return, &search, NULL) == REACH_SURELY;
}

bool arch_edge_rules(const Code *code, uint64_t address, RuleSet *rules)
{
    return arch_trace_rules(code, address, false, rules);
}

/* FP tells a caller's PC but not its SP, so it is never the way. */
bool arch_uses_fp(G_GNUC_UNUSED const Code *code, G_GNUC_UNUSED uint64_t address)
{
    return false;
}

/* After the call that overwrites the frame, and one for debuggers, libgcc replaces the return
 * address. */
static bool stores_handler(void *code, const Path *path, G_GNUC_UNUSED const Instruction *step)
{
    MemoryAccess access;
    return path->calls <= 1 && decode_access(fetch(code, path->address), &access) &&
           !access.loads && access.base >= REGISTER_FP && access.offset == 8 &&
           access.registers[0] != REGISTER_LINK;
}

static bool moves_sp_by_register(const Code *code, uint64_t address)
{
    Instruction step = arch_decode(code, address);
    return step.operation == OP_CLOBBER && step.reg == REGISTER_SP;
}

/* The epilogue, which ends by adding a register to SP, serves a plain return too. From GCC 14 a
 * branch comes just before that, and the handler's address is in no slot. */
static bool runs_straight_to_handler(const Code *code, uint64_t at)
{
    for (int i = 0, calls = 0; i < MAX_EPILOGUE_STEPS && calls <= LAST_CALLS; i++) {
        Instruction step = arch_decode(code, at);
        if (moves_sp_by_register(code, step.operation == OP_BRANCH ? step.next : at))
            return true;
        if (step.operation > OP_CALL && step.operation != OP_JUMP)
            break;
        calls += step.operation == OP_CALL;
        at = step.operation == OP_JUMP ? (uint64_t)step.value : step.next;
    }
    return false;
}

bool arch_installs_handler(const Code *code, uint64_t address)
{
    bool returns = arch_decode(code, address).operation == OP_RETURN;
    return runs_straight_to_handler(code, address - INSTRUCTION_SIZE * returns) ||
           follow(code, path_from(address, false), stores_handler, (void *)code, NULL) ==
               REACH_SURELY;
}

typedef struct {
    uint64_t address;
    bool met_computed_jump;
} Goal;

static bool is_at_goal(void *context, const Path *path, const Instruction *step)
{
    Goal *goal = context;
    goal->met_computed_jump |= step->operation == OP_JUMP && step->target != TARGET_DIRECT;
    return goal->address - path->address < INSTRUCTION_SIZE;
}

Reach arch_reaches(const Code *code, uint64_t from, uint64_t to, FunctionEnds ends)
{
    Goal goal = {to, false};
    Reach reach = follow(code, path_from(from, false), is_at_goal, &goal, &ends);
    return reach == REACH_NEVER && goal.met_computed_jump ? REACH_MAYBE : reach;
}
