#include "runtimes/hotspot/machine_code.h"

enum {
    MOST_STEPS = 256,
    MOST_LOOP_STEPS = 4096,
};

static RuleSet returning_at(int64_t offset, bool keeps_fp)
{
    RuleSet rules = rule_set_returning(REGISTER_SP, (int32_t)offset, register_bit(REGISTER_FP));
    if (!keeps_fp)
        rule_set_add(&rules, (Rule){REGISTER_FP, REGISTER_SP, true, (int32_t)offset - 8});
    return rules;
}

static RuleSet frameless(Rule pc, Rule sp)
{
    return (RuleSet){register_bit(REGISTER_FP), 2, {sp, pc}};
}

RuleSet machine_code_full_frame(const Blob *blob)
{
    return blob->frame_size ? returning_at(blob->frame_size - 8, false) : returning_at(0, true);
}

static bool is_move(const Instruction *step, int reg, int base)
{
    return step->operation == OP_MOVE && step->reg == reg && step->base == base;
}

/* How far an instruction moves SP; false if that is not a constant. */
static bool add_movement(const Instruction *step, int64_t *moved)
{
    if (step->operation == OP_PUSH || step->operation == OP_POP)
        *moved += step->operation == OP_POP ? 8 : -8;
    else if (is_move(step, REGISTER_SP, REGISTER_SP))
        *moved += step->value;
    else
        return step->operation != OP_LEAVE &&
               (step->reg != REGISTER_SP || step->operation == OP_STORE ||
                step->operation == OP_COMPARE);
    return true;
}

/* Follows the code until the frame is gone, or else to where it must be full. */
RuleSet machine_code_compiled_frame(const Blob *blob, const BlobContents *contents,
                                    uint64_t address, bool *is_full)
{
    int64_t moved = 0, fp_stored_at = -1;
    bool leaves = false;
    for (int i = 0; i < MOST_STEPS && !leaves; i++) {
        Instruction step = arch_decode(&contents->code, address);
        bool jumps = step.operation == OP_JUMP;
        if (step.operation == OP_INVALID || (jumps && step.target != TARGET_DIRECT) ||
            (step.operation == OP_CALL && blob_record_at(contents, step.next)) ||
            !add_movement(&step, &moved))
            break;
        if (step.operation == OP_STORE && step.reg == REGISTER_FP && step.base == REGISTER_SP &&
            fp_stored_at < 0)
            fp_stored_at = moved + step.value;
        address = jumps ? (uint64_t)step.value : step.next;
        leaves = step.operation == OP_RETURN || address - blob->code >= contents->code.size;
    }
    int64_t return_at = moved + (leaves || !blob->frame_size ? 0 : blob->frame_size - 8);
    bool keeps_fp = return_at < 8 || fp_stored_at == return_at - 8;
    *is_full = !keeps_fp && return_at >= blob->frame_size - 8;
    return returning_at(return_at, keeps_fp);
}

/* From the stub's `leave` on, it only drops a few words and returns. */
static bool leave_stub(const Code *code, uint64_t address, int base, int64_t fp_at, RuleSet *rules)
{
    int64_t moved = 8;
    Instruction step = arch_decode(code, address);
    if (is_move(&step, REGISTER_SP, REGISTER_SP)) {
        moved += step.value;
        step = arch_decode(code, step.next);
    }
    *rules = rule_set_returning(base, (int32_t)(fp_at + moved), register_bit(REGISTER_FP));
    if (fp_at >= 0)
        rule_set_add(rules, (Rule){REGISTER_FP, base, true, (int32_t)fp_at});
    return step.operation == OP_RETURN;
}

bool machine_code_stub_frame(const Code *code, uint64_t address, RuleSet *rules)
{
    int64_t moved = 0, fp_at = 0, thrown_at = -1;
    int fp_base = REGISTER_FP;
    for (int i = 0; i < MOST_LOOP_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        bool jumps = step.operation == OP_JUMP;
        if (step.operation == OP_LEAVE)
            return leave_stub(code, step.next, fp_base, fp_at, rules);
        if (step.operation == OP_INVALID || step.operation == OP_RETURN)
            return false;
        if (jumps && step.target != TARGET_DIRECT)
            break;
        if (is_move(&step, REGISTER_FP, REGISTER_SP)) {
            fp_base = REGISTER_SP;
            fp_at = moved;
        }
        if (step.operation == OP_POP && step.reg == HOTSPOT_THROWING_PC)
            thrown_at = moved;
        add_movement(&step, &moved);
        address = jumps ? (uint64_t)step.value : step.next;
    }
    *rules = frameless((Rule){REGISTER_PC, REGISTER_SP, true, (int32_t)thrown_at},
                       (Rule){REGISTER_SP, REGISTER_SP, false, (int32_t)moved});
    return thrown_at >= 0;
}

static bool puts_return_address_back(const Instruction *step)
{
    return step->reg == HOTSPOT_RETURN_ADDRESS &&
           (step->operation == OP_PUSH ||
            (step->operation == OP_STORE && step->base == REGISTER_SP && step->value == 0));
}

static bool takes_return_address(const Instruction *step)
{
    return step->reg == HOTSPOT_RETURN_ADDRESS &&
           (step->operation == OP_POP ||
            (step->operation == OP_LOAD && step->base == REGISTER_SP && step->value == 0));
}

static const Rule pc_on_top = {REGISTER_PC, REGISTER_SP, true, 0};
static const Rule pc_in_register = {REGISTER_PC, HOTSPOT_RETURN_ADDRESS, false, 0};
static const Rule sp_in_register = {REGISTER_SP, HOTSPOT_CALLER_SP, false, 0};

/* An adapter takes the return address off the stack, notes its caller's SP, makes room, and puts
 * the address back. What it has yet to do tells where each of them is. */
RuleSet machine_code_adapter_frame(const Code *code, uint64_t address, bool behind)
{
    if (behind) /* it has the VM patch its caller, and keeps SP aside meanwhile */
        return rule_set_returning(HOTSPOT_CALLER_SP, 0, register_bit(REGISTER_FP));
    const Rule *pc = NULL;
    bool has_noted_sp = true;
    for (int i = 0; i < MOST_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        if (!pc && (takes_return_address(&step) || puts_return_address_back(&step)))
            pc = takes_return_address(&step) ? &pc_on_top : &pc_in_register;
        if (is_move(&step, HOTSPOT_CALLER_SP, REGISTER_SP) ||
            (step.operation == OP_JUMP && step.target == TARGET_DIRECT))
            has_noted_sp = false;
        if (step.operation == OP_JUMP || step.operation == OP_INVALID)
            break;
        address = step.next;
    }
    Rule sp = {REGISTER_SP, REGISTER_SP, false, pc == &pc_in_register ? 0 : 8};
    return frameless(pc ? *pc : pc_on_top, has_noted_sp ? sp_in_register : sp);
}

bool machine_code_entry_frame(const Code *code, uint64_t address, RuleSet *rules)
{
    const Rule *pc = NULL;
    for (int i = 0; i < MOST_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        if (is_move(&step, REGISTER_FP, REGISTER_SP)) {
            Rule above_fp = {REGISTER_PC, REGISTER_SP, true, 8};
            *rules = frameless(i == 0 ? above_fp : pc ? *pc : pc_on_top, sp_in_register);
            return true;
        }
        if (!pc && (takes_return_address(&step) || puts_return_address_back(&step)))
            pc = takes_return_address(&step) ? &pc_on_top : &pc_in_register;
        if (step.next <= address)
            break;
        address = step.next;
    }
    return false;
}

/* `test [reg], eax` */
static bool is_poll(const Code *code, uint64_t address)
{
    enum {
        REX_B = 0x41,
        TEST = 0x85,
        REGISTER_OPERAND = 0xc0,
    };
    size_t at = address - code->address;
    if (at >= code->size || code->size - at < 3)
        return false;
    at += code->bytes[at] == REX_B;
    return code->bytes[at] == TEST && code->bytes[at + 1] < REGISTER_OPERAND;
}

/* The instructions that can run from an address on, up to a poll or a call that has a record. */
static GHashTable *reachable_from(const BlobContents *contents, uint64_t start, GPtrArray *polls)
{
    GHashTable *seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_val(pending, start);
    for (unsigned next = 0; next < pending->len; next++) {
        uint64_t address = g_array_index(pending, uint64_t, next);
        while (g_hash_table_size(seen) < MOST_LOOP_STEPS &&
               g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
            const Record *poll =
                is_poll(&contents->code, address) ? blob_record_at(contents, address) : NULL;
            if (poll && polls)
                g_ptr_array_add(polls, (void *)poll);
            Instruction step = arch_decode(&contents->code, address);
            bool jumps = step.operation == OP_JUMP;
            if ((jumps || step.operation == OP_BRANCH) && step.target == TARGET_DIRECT)
                g_array_append_val(pending, step.value);
            if (poll || jumps || step.operation == OP_RETURN || step.operation == OP_INVALID ||
                (step.operation == OP_CALL && blob_record_at(contents, step.next)))
                break;
            address = step.next;
        }
    }
    return seen;
}

size_t machine_code_loop_polls(const BlobContents *contents, uint64_t address, const Record **polls,
                               size_t most)
{
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    g_hash_table_unref(reachable_from(contents, address, ahead));
    size_t count = 0;
    for (unsigned i = 0; i < ahead->len && ahead->len <= most; i++) {
        const Record *poll = ahead->pdata[i];
        uint64_t after = arch_decode(&contents->code, poll->address).next;
        g_autoptr(GHashTable) behind = reachable_from(contents, after, NULL);
        if (g_hash_table_contains(behind, GSIZE_TO_POINTER(address)))
            polls[count++] = poll;
    }
    return count;
}
