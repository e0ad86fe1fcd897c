/* Calls, prologues and the well-known sequences of run-time libraries. */
#include "arch/code.h"

#include <glib.h>
#include <string.h>
#include <sys/ucontext.h>

enum {
    MAX_CALL_LENGTH = 7, /* without prefixes, which change nothing here */
    MAX_START_LENGTH = 128,
    MAX_EPILOGUE_STEPS = 64,
    MAX_FUNCTION_SIZE = 1 << 20,
    PROBE_REGISTER = 11, /* holds the SP at which a loop that probes the stack ends */
};

typedef struct {
    const char *bytes;
    size_t size;
} Pattern;

#define PATTERN(bytes)                                                                             \
    {                                                                                              \
        bytes, sizeof(bytes) - 1                                                                   \
    }

static const Pattern syscall_instruction = PATTERN("\x0f\x05");
static const Pattern clear_fp = PATTERN("\x31\xed");
static const Pattern endbr64 = PATTERN("\xf3\x0f\x1e\xfa");

static bool matches(const Code *code, uint64_t address, Pattern pattern)
{
    uint64_t offset = address - code->address;
    return offset < code->size && pattern.size <= code->size - offset &&
           memcmp(code->bytes + offset, pattern.bytes, pattern.size) == 0;
}

static bool matches_within(const Code *code, uint64_t address, size_t range, Pattern pattern)
{
    for (size_t i = 0; i < range; i++)
        if (matches(code, address + i, pattern))
            return true;
    return false;
}

static uint64_t skip_endbr64(const Code *code, uint64_t address)
{
    return matches(code, address, endbr64) ? address + endbr64.size : address;
}

/* The slot that a stub of the PLT jumps through, or 0 if the address is no stub. */
static int64_t slot_of_stub(const Code *code, uint64_t address)
{
    Instruction first = arch_decode(code, skip_endbr64(code, address));
    if (first.operation == OP_CLOBBER && first.reg == PROBE_REGISTER) /* mold's stubs */
        first = arch_decode(code, first.next);
    return first.operation == OP_JUMP && first.target == TARGET_LINKED ? first.value : 0;
}

uint64_t arch_plt_slot(const Code *plt, uint64_t address)
{
    /* Stubs that are never bound lazily take 8 bytes, and the others 16. */
    uint64_t offset = address - plt->address, slot = slot_of_stub(plt, address - offset % 8);
    return slot ? slot : (uint64_t)slot_of_stub(plt, address - offset % 16);
}

Instruction arch_call_before(const Code *code, uint64_t address)
{
    Instruction call = arch_decode(code, address - 5);
    if (call.operation == OP_CALL && call.next == address && call.target == TARGET_DIRECT &&
        call.value - code->address < code->size) {
        int64_t slot = slot_of_stub(code, call.value);
        if (slot) {
            call.target = TARGET_STUB;
            call.value = slot;
        }
        return call;
    }
    for (size_t length = MAX_CALL_LENGTH; length >= 2; length--) {
        call = arch_decode(code, address - length);
        if (call.operation == OP_CALL && call.next == address) {
            /* Even a direct call, if it leaves the segment, could go anywhere. */
            if (call.target == TARGET_DIRECT)
                call.target = TARGET_COMPUTED;
            return call;
        }
    }
    return (Instruction){.operation = OP_INVALID};
}

/* Whether a distance from PC follows: in a jump, a branch, or an operand such as that of lea. */
static bool precedes_distance(const Code *code, size_t at)
{
    uint8_t last = code->bytes[at - 1];
    return last == 0xe9 || (last & 0xc7) == 5 ||
           (last >> 4 == 8 && at > 1 && code->bytes[at - 2] == 0x0f);
}

bool arch_refers_to(const Code *code, uint64_t address)
{
    /* Any bytes that look like a reference count, which errs on the safe side. */
    for (size_t at = 1; at + sizeof(uint32_t) <= code->size; at++) {
        uint32_t operand;
        memcpy(&operand, code->bytes + at, sizeof operand);
        uint64_t here = code->address + at;
        uint8_t opcode = code->bytes[at - 1];
        if ((here + sizeof operand + (int32_t)operand == address && precedes_distance(code, at)) ||
            (here + 1 + (int8_t)operand == address && (opcode == 0xeb || opcode >> 4 == 7)) ||
            (operand == address && opcode != 0xe8))
            return true;
    }
    return false;
}

bool arch_follows_syscall(const Code *code, uint64_t address)
{
    return matches(code, address - syscall_instruction.size, syscall_instruction);
}

bool arch_signal_rules(const Code *code, uint64_t address, RuleSet *rules)
{
    /* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
    static const Pattern trampolines[] = {PATTERN("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
                                          PATTERN("\xb8\x0f\0\0\0\x0f\x05")};
    static const uint8_t slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    bool found = false;
    for (const Pattern *each = trampolines; each < trampolines + G_N_ELEMENTS(trampolines); each++)
        found |= matches(code, address, *each) ||
                 matches(code, address + syscall_instruction.size - each->size, *each);
    if (!found)
        return false;
    *rules = (RuleSet){0};
    for (int number = 0; number < REGISTER_COUNT; number++) {
        int32_t offset = offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
        rule_set_add(rules, (Rule){number, REGISTER_SP, true, offset});
    }
    return true;
}

bool arch_ends_stack(const Code *code, uint64_t address)
{
    /* glibc's makecontext: mov %rbx, %rsp; mov (%rsp), %rdi */
    static const Pattern start_context = PATTERN("\x48\x89\xdc\x48\x8b\x3c\x24");
    /* musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9 */
    static const Pattern clone = PATTERN("\x31\xed\x5f\x41\xff\xd1");
    return matches(code, skip_endbr64(code, address), start_context) ||
           matches_within(code, address - clone.size, clone.size + 1, clone);
}

bool arch_starts_program(const Code *code, uint64_t entry, uint64_t address)
{
    /* Many libraries name an entry too, which is just their first function. A real one begins
     * by clearing FP, or by passing SP to the function that does the work. */
    Instruction step = arch_decode(code, skip_endbr64(code, entry));
    if (!(step.operation == OP_CLOBBER && step.reg == REGISTER_FP) &&
        !(step.operation == OP_MOVE && step.base == REGISTER_SP && step.reg != REGISTER_SP))
        return false;
    if (address - entry > MAX_START_LENGTH)
        return false;
    /* A push after its call is the next function's. */
    for (bool has_called = false; step.next <= address; step = arch_decode(code, step.next)) {
        if (step.operation == OP_INVALID || step.operation == OP_PADDING ||
            (step.operation == OP_PUSH && has_called) || step.operation > OP_CALL)
            return false;
        has_called |= step.operation == OP_CALL;
    }
    return true;
}

bool arch_starts_thread(const Code *code, uint64_t address)
{
    /* syscall; test %rax or %eax; up to two branches; xor %ebp, %ebp */
    static const Pattern tests[] = {PATTERN("\x0f\x05\x48\x85\xc0"), PATTERN("\x0f\x05\x85\xc0")};
    const size_t range = 9;
    return (matches_within(code, address - range, range - 1, tests[0]) ||
            matches_within(code, address - range, range - 1, tests[1])) &&
           matches_within(code, address, range, clear_fp);
}

RegisterMask arch_restored_registers(const Code *code, uint64_t start, uint64_t end,
                                     uint64_t address)
{
    RegisterMask restored = CALLEE_SAVED_REGISTERS;
    for (int i = 0; i < MAX_EPILOGUE_STEPS; i++) {
        Instruction step = arch_decode(code, address);
        bool stays = step.target == TARGET_DIRECT && step.value - start < end - start;
        if (step.operation == OP_RETURN || (step.operation == OP_JUMP && !stays))
            return restored;
        if (step.operation == OP_CALL || step.operation == OP_INVALID)
            break;
        if (step.operation == OP_LEAVE)
            restored &= ~register_bit(REGISTER_FP);
        else if (step.reg != NO_REGISTER && step.operation != OP_STORE)
            restored &= ~register_bit(step.reg);
        address = step.operation == OP_JUMP ? (uint64_t)step.value : step.next;
    }
    return 0;
}

bool arch_has_replaced_fp(const Code *code, uint64_t start, uint64_t address)
{
    Instruction step = {.operation = OP_OTHER, .next = start};
    for (int i = 0; i < MAX_EPILOGUE_STEPS && step.next < address; i++) {
        step = arch_decode(code, step.next);
        if (step.reg == REGISTER_FP || step.operation == OP_INVALID || step.operation >= OP_CALL)
            return step.operation == OP_LOAD && step.base != REGISTER_SP &&
                   step.base != REGISTER_FP;
    }
    return false;
}

bool arch_correct_rules(const Code *code, uint64_t address, RuleSet *rules)
{
    (void)code, (void)address, (void)rules;
    return true;
}

SavedStack arch_saved_go_stack(const Code *code, uint64_t address)
{
    enum {
        MAX_STEPS_TO_LOAD = 4
    };
    Instruction step = arch_decode(code, address);
    for (int i = 0; i < MAX_STEPS_TO_LOAD && step.operation < OP_CALL; i++) {
        Instruction next = arch_decode(code, step.next);
        if (step.operation == OP_LOAD && step.base == REGISTER_SP && next.base == step.reg)
            return (SavedStack){true, next.operation == OP_LOAD, step.value};
        step = next;
    }
    return (SavedStack){0};
}

bool arch_go_rules(int32_t frame_size, bool sp_is_own, G_GNUC_UNUSED bool is_injected,
                   RuleSet *rules)
{
    /* A frame of any size but 0 keeps its caller's FP below the return address. */
    if (!sp_is_own) {
        *rules = rule_set_by_frame_pointer();
        return frame_size;
    }
    *rules = rule_set_returning(REGISTER_SP, frame_size, register_bit(REGISTER_FP));
    if (frame_size)
        rule_set_add(rules, (Rule){REGISTER_FP, REGISTER_SP, true, frame_size - 8});
    return true;
}

bool arch_grew_frame(const Code *code, uint64_t address, int64_t size)
{
    /* The lengths of push, of sub or lea with a short operand, and of those with a long one. */
    static const uint8_t lengths[] = {1, 4, 5, 7, 8};
    for (size_t i = 0; i < sizeof lengths; i++) {
        Instruction step = arch_decode(code, address - lengths[i]);
        bool lowers_sp = step.operation == OP_MOVE && step.reg == REGISTER_SP &&
                         step.base == REGISTER_SP && step.value == -size;
        if (step.next == address && (lowers_sp || (step.operation == OP_PUSH && size == 8)))
            return true;
    }
    return false;
}

/* One pass over a function, in the order of its addresses. */
typedef struct {
    bool has_fp;
    int64_t depth;       /* FP minus SP */
    int64_t body_depth;  /* the same after the prologue, or -1 within it */
    int64_t probe_depth; /* 0 unless the probe register holds a fixed distance from SP */
    uint32_t slack;
} Sweep;

static void sweep_sp_change(Sweep *sweep, const Instruction *step)
{
    if (step->operation == OP_MOVE && step->base == REGISTER_SP)
        sweep->depth -= step->value;
    else if (step->operation == OP_MOVE && step->base == REGISTER_FP)
        sweep->depth = -step->value;
    else if (step->operation == OP_COMPARE && step->base == PROBE_REGISTER && sweep->probe_depth &&
             sweep->body_depth < 0)
        sweep->depth = sweep->probe_depth;
    else if (step->operation == OP_ALIGN && sweep->body_depth < 0)
        sweep->slack |= ~step->value;
    else if (step->operation != OP_STORE && step->operation != OP_COMPARE)
        sweep->slack = UINT32_MAX;
}

static void sweep_instruction(Sweep *sweep, const Instruction *step, bool in_probe_loop)
{
    if (!sweep->has_fp) {
        sweep->has_fp =
            step->operation == OP_MOVE && step->reg == REGISTER_FP && step->base == REGISTER_SP;
        sweep->depth = sweep->has_fp ? step->value : 0;
    } else if (step->operation == OP_PUSH || step->operation == OP_POP) {
        sweep->depth += step->operation == OP_PUSH ? 8 : -8;
    } else if (step->reg == REGISTER_SP) {
        sweep_sp_change(sweep, step);
    } else if (step->operation == OP_MOVE && step->reg == PROBE_REGISTER) {
        sweep->probe_depth =
            (step->base == REGISTER_SP ? sweep->depth : sweep->probe_depth) - step->value;
    } else if (step->operation == OP_CLOBBER && step->reg == PROBE_REGISTER) {
        sweep->probe_depth = 0;
    } else if ((step->operation >= OP_CALL || step->operation == OP_INVALID) && !in_probe_loop) {
        if (sweep->body_depth < 0)
            sweep->body_depth = MAX(sweep->depth, 0);
        /* Arguments on the stack and epilogues do not outlast their block. */
        if (step->operation != OP_CALL && step->operation != OP_BRANCH)
            sweep->depth = sweep->body_depth;
    }
}

FrameSize arch_frame_size(const Code *code, uint64_t start, uint64_t end, uint64_t address)
{
    static const FrameSize unknown = {0, UINT32_MAX};
    if (end - start > MAX_FUNCTION_SIZE)
        return unknown;
    Sweep sweep = {.body_depth = -1};
    int64_t depth = -1;
    Instruction step = {.next = start};
    while (step.next >= start && step.next < end) {
        /* A loop that probes an array of variable length is part of the body instead. */
        bool in_probe_loop = step.operation == OP_COMPARE && step.reg == REGISTER_SP &&
                             step.base == PROBE_REGISTER && sweep.probe_depth;
        step = arch_decode(code, step.next);
        if (step.next == address && sweep.has_fp && step.operation == OP_CALL)
            depth = sweep.depth;
        sweep_instruction(&sweep, &step, in_probe_loop);
        if (step.next == address && sweep.has_fp && step.operation != OP_CALL)
            depth = sweep.depth;
        /* Within a loop that probes the stack, SP may be anywhere. */
        if (!step.next ||
            (in_probe_loop && sweep.body_depth < 0 && depth >= 0 && address < step.next))
            return unknown;
    }
    if (sweep.slack == UINT32_MAX)
        depth = MIN(depth, sweep.body_depth);
    if (depth < 0 || depth > INT32_MAX)
        return unknown;
    return (FrameSize){depth, MIN(depth + sweep.slack, UINT32_MAX)};
}
