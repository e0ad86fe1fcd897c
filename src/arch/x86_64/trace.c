/* Follows the flow of control through code that has no unwind entry. */
#include "arch/code.h"

#include <glib.h>

enum {
    MAX_STEPS = 4096,
    HANDLER_REGISTER = 2, /* rcx, as in __builtin_eh_return */
};

/* A value in terms of the registers where the trace began. */
typedef struct {
    int base; /* NO_REGISTER if the value is unknown */
    bool load;
    int64_t offset;
} Value;

typedef struct {
    uint64_t address;
    Value sp, fp;
    Value saved_fp, saved_fp_slot; /* the first store of FP on this path */
    Value call_sp;                 /* the highest SP at a call that it passed */
    Operation last;
    bool in_epilogue;
    unsigned calls;
} Path;

/* A breadth-first search, so that what it finds rests on the fewest instructions. */
typedef struct {
    GArray *queue; /* of Path */
    size_t done;
    GHashTable *seen;
} Search;

static const Value unknown = {.base = NO_REGISTER};
static const Value entry_fp = {.base = REGISTER_FP};

static Path path_from(uint64_t address)
{
    return (Path){address, {.base = REGISTER_SP}, entry_fp, unknown, unknown,
                  unknown, .last = OP_OTHER};
}

static void search_add(Search *search, Path path, uint64_t address)
{
    path.address = address;
    if (g_hash_table_add(search->seen, GSIZE_TO_POINTER(address)))
        g_array_append_val(search->queue, path);
}

static Search search_from(uint64_t address, bool after_call)
{
    Search search = {g_array_new(false, false, sizeof(Path)), 0, g_hash_table_new(NULL, NULL)};
    Path start = path_from(address);
    if (after_call)
        start.call_sp = start.sp;
    search_add(&search, start, address);
    return search;
}

static void search_clear(Search *search)
{
    g_array_unref(search->queue);
    g_hash_table_unref(search->seen);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static bool search_next(Search *search, Path *path)
{
    if (search->done == MIN(search->queue->len, MAX_STEPS))
        return false;
    *path = g_array_index(search->queue, Path, search->done++);
    return true;
}

static void search_past(Search *search, const Path *path, const Instruction *step)
{
    Operation operation = step->operation;
    if ((operation == OP_JUMP || operation == OP_BRANCH) && step->target == TARGET_DIRECT)
        search_add(search, *path, step->value);
    if (operation != OP_JUMP && operation != OP_RETURN && operation != OP_INVALID)
        search_add(search, *path, step->next);
}

static bool same_value(Value a, Value b)
{
    return a.base != NO_REGISTER && a.base == b.base && a.load == b.load && a.offset == b.offset;
}

static Value sum(const Path *path, int reg, int64_t offset)
{
    Value value = reg == REGISTER_SP ? path->sp : reg == REGISTER_FP ? path->fp : unknown;
    value.offset += offset;
    return value.load || value.offset != (int32_t)value.offset ? unknown : value;
}

static Value load(const Path *path, Value slot)
{
    if (same_value(slot, path->saved_fp_slot))
        return path->saved_fp;
    slot.load = true;
    return slot;
}

static void store(Path *path, int reg, Value slot)
{
    if (reg == REGISTER_FP && path->saved_fp_slot.base == NO_REGISTER) {
        path->saved_fp = path->fp;
        path->saved_fp_slot = slot;
    }
}

static void assign(Path *path, int reg, Value value)
{
    if (reg == REGISTER_SP)
        path->sp = value;
    else if (reg == REGISTER_FP)
        path->fp = value;
}

static void pop(Path *path, int reg)
{
    Value value = load(path, sum(path, REGISTER_SP, 0));
    path->sp = sum(path, REGISTER_SP, 8);
    assign(path, reg, value);
    path->in_epilogue = true;
}

static void execute(Path *path, const Instruction *step)
{
    path->last = step->operation;
    switch (step->operation) {
    case OP_PUSH:
        path->sp = sum(path, REGISTER_SP, -8);
        store(path, step->reg, path->sp);
        path->in_epilogue = false;
        break;
    case OP_STORE:
        if (step->base == REGISTER_SP)
            store(path, step->reg, sum(path, step->base, step->value));
        break;
    case OP_LEAVE:
        path->sp = sum(path, REGISTER_FP, 0);
        pop(path, REGISTER_FP);
        break;
    case OP_POP:
        pop(path, step->reg);
        break;
    case OP_MOVE:
        assign(path, step->reg, sum(path, step->base, step->value));
        break;
    case OP_LOAD:
        assign(path, step->reg, load(path, sum(path, step->base, step->value)));
        break;
    case OP_COMPARE: /* of SP: a loop that probes the stack, whose rounds we cannot count */
        if (step->reg == REGISTER_SP)
            path->sp = unknown;
        break;
    case OP_ALIGN:
    case OP_CLOBBER:
        assign(path, step->reg, unknown);
        break;
    case OP_CALL:
        path->calls++;
        if (path->call_sp.base != path->sp.base || path->call_sp.offset < path->sp.offset)
            path->call_sp = path->sp;
        path->in_epilogue = false;
        break;
    case OP_BRANCH:
        path->in_epilogue = false;
        break;
    default:
        break;
    }
}

/* Where the return address lies, if the instruction leaves the function. */
static Value return_slot(const Code *code, const Path *path, const Instruction *step)
{
    if (step->operation == OP_JUMP && step->target == TARGET_LINKED) {
        /* A PLT pushes two words before it jumps to the resolver, the second from the GOT. */
        Instruction before = arch_decode(code, path->address - 6);
        bool resolves = before.operation == OP_PUSH && before.target == TARGET_LINKED;
        return sum(path, REGISTER_SP, resolves ? 16 : 0);
    }
    /* Any other computed jump may be a switch. */
    bool tail_call =
        step->operation == OP_JUMP && step->target == TARGET_COMPUTED && path->in_epilogue;
    /* A return to what has just been pushed is a jump too. */
    bool returns = step->operation == OP_RETURN && path->last != OP_PUSH;
    return returns || tail_call ? sum(path, REGISTER_SP, 0) : unknown;
}

static bool is_sound(const Path *path, Value slot)
{
    if (slot.base == NO_REGISTER || (slot.base == REGISTER_SP && slot.offset < 0))
        return false;
    /* A function that calls has a frame. A path that says otherwise has passed a call that does
     * not return, and run on into the next function. */
    return path->call_sp.base != slot.base || slot.offset > path->call_sp.offset;
}

static RuleSet rules_of(Value return_address_slot, Value fp)
{
    RuleSet rules = rule_set_returning(return_address_slot.base, return_address_slot.offset, 0);
    if (same_value(fp, entry_fp))
        rules.kept = register_bit(REGISTER_FP);
    else if (fp.base != NO_REGISTER && fp.load)
        rule_set_add(&rules, (Rule){REGISTER_FP, fp.base, true, fp.offset});
    return rules;
}

bool arch_trace_rules(const Code *code, uint64_t address, bool after_call, RuleSet *rules)
{
    g_auto(Search) search = search_from(address, after_call);
    bool owns_fp = false;
    for (Path path; search_next(&search, &path);) {
        Instruction step = arch_decode(code, path.address);
        Value slot = return_slot(code, &path, &step);
        if (is_sound(&path, slot)) {
            *rules = rules_of(slot, path.fp);
            return true;
        }
        execute(&path, &step);
        owns_fp |= same_value(path.fp, (Value){REGISTER_FP, true, 0});
        search_past(&search, &path, &step);
    }
    /* V8's builtins follow the chain of frame pointers, then leave in ways of their own. */
    if (owns_fp)
        *rules = rule_set_by_frame_pointer();
    return owns_fp;
}

bool arch_edge_rules(const Code *code, uint64_t address, RuleSet *rules)
{
    Path path = path_from(address);
    bool found = false, has_left = false;
    for (Instruction step;; path.address = step.next) {
        step = arch_decode(code, path.address);
        Value slot = step.operation == OP_RETURN ? return_slot(code, &path, &step) : unknown;
        if (is_sound(&path, slot)) {
            *rules = rules_of(slot, path.fp);
            return true;
        }
        if (step.operation == OP_INVALID ||
            (step.operation >= OP_CALL && step.operation != OP_BRANCH))
            break;
        execute(&path, &step);
        if (step.operation == OP_MOVE && step.reg == REGISTER_FP && path.fp.base != NO_REGISTER &&
            !has_left) {
            Value above = sum(&path, REGISTER_FP, 8);
            *rules = rules_of(above, load(&path, path.fp));
            found = above.base != NO_REGISTER;
        }
        has_left |= path.fp.load;
    }
    return found;
}

bool arch_uses_fp(const Code *code, uint64_t address)
{
    g_auto(Search) search = search_from(address, false);
    for (Path path; search_next(&search, &path);) {
        Instruction step = arch_decode(code, path.address);
        if (step.base == REGISTER_FP && step.value < 0 && step.reg != REGISTER_FP)
            return true;
        execute(&path, &step);
        if (same_value(path.fp, entry_fp))
            search_past(&search, &path, &step);
    }
    return false;
}

/* It takes SP from a register, and goes to the address that lies there. */
static bool enters_handler(const Code *code, const Instruction *step)
{
    if (step->operation != OP_MOVE || step->reg != REGISTER_SP || step->base != HANDLER_REGISTER)
        return false;
    Operation next = arch_decode(code, step->next).operation;
    return next == OP_POP || next == OP_RETURN;
}

bool arch_installs_handler(const Code *code, uint64_t address)
{
    /* The last two instructions lie past that move, which takes 3 bytes. */
    for (uint64_t back = 3; back <= 4; back++) {
        Instruction step = arch_decode(code, address - back);
        if (enters_handler(code, &step))
            return true;
    }
    g_auto(Search) search = search_from(address, false);
    for (Path path; search_next(&search, &path);) {
        Instruction step = arch_decode(code, path.address);
        if (enters_handler(code, &step))
            return true;
        execute(&path, &step);
        /* One call overwrites the frame, and one more follows, for debuggers. */
        if (path.calls <= 1)
            search_past(&search, &path, &step);
    }
    return false;
}

Reach arch_reaches(const Code *code, uint64_t from, uint64_t to, FunctionEnds ends)
{
    g_auto(Search) search = search_from(from, false);
    Reach reach = REACH_NEVER;
    for (Path path; search_next(&search, &path);) {
        Instruction step = arch_decode(code, path.address);
        if (path.address <= to && to < step.next)
            return REACH_SURELY;
        if (step.operation == OP_JUMP && step.target != TARGET_DIRECT)
            reach = REACH_MAYBE;
        if (step.operation != OP_CALL || !ends.ends_function(ends.context, step.next))
            search_past(&search, &path, &step);
    }
    return search.done == MAX_STEPS ? REACH_MAYBE : reach;
}
