/* Calls, prologues and the well-known sequences of run-time libraries. */
#include "arch/code.h"

#include "arch/aarch64/encoding.h"
#include "arch/syscalls.h"

#include <glib.h>
#include <signal.h>
#include <sys/ucontext.h>

#define SVC 0xd4000001
#define NOP 0xd503201f
#define BTI_C 0xd503245f
#define BR_X17 0xd61f0220
#define MOV_TO(reg, value) (0xd2800000 | (value) << 5 | (reg))

enum {
    SYSCALL_REGISTER = 8,
    MAX_STUB_SIZE = 24,
    MAX_START_SIZE = 64,
};

/* Where glibc is built without BTI, a nop takes its place. */
static uint64_t skip_bti(const Code *code, uint64_t address)
{
    uint32_t word = fetch(code, address);
    return word == BTI_C || word == NOP ? address + INSTRUCTION_SIZE : address;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET]. The result is 0 if the address is no such stub. */
static uint64_t slot_of_stub(const Code *code, uint64_t address)
{
    address = skip_bti(code, address);
    uint32_t adrp = fetch(code, address), load = fetch(code, address + INSTRUCTION_SIZE);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = signed_field(adrp, 5, 19) * 4 + field(adrp, 29, 2);
    return ((address >> 12) + pages) * 4096 + (uint64_t)field(load, 10, 12) * 8;
}

uint64_t arch_plt_slot(const Code *plt, uint64_t address)
{
    address -= address % INSTRUCTION_SIZE;
    for (uint64_t start = address; address - start < MAX_STUB_SIZE; start -= INSTRUCTION_SIZE) {
        uint32_t before = fetch(plt, start - INSTRUCTION_SIZE);
        uint64_t slot = before == PUSH_FOR_BINDING ? 0 : slot_of_stub(plt, start);
        if (slot || before == BR_X17)
            return slot;
    }
    return 0;
}

Instruction arch_call_before(const Code *code, uint64_t address)
{
    Instruction call = arch_decode(code, address - INSTRUCTION_SIZE);
    if (call.operation != OP_CALL)
        return (Instruction){.operation = OP_INVALID};
    uint64_t slot = call.target == TARGET_DIRECT ? slot_of_stub(code, call.value) : 0;
    if (slot) {
        call.target = TARGET_STUB;
        call.value = (int64_t)slot;
    } else if (call.value - code->address >= code->size) {
        call.target = TARGET_COMPUTED;
    }
    return call;
}

bool arch_follows_syscall(const Code *code, uint64_t address)
{
    return fetch(code, address - INSTRUCTION_SIZE) == SVC;
}

static bool makes_call(const Code *code, uint64_t address, unsigned number)
{
    return fetch(code, address) == MOV_TO(SYSCALL_REGISTER, number) &&
           fetch(code, address + INSTRUCTION_SIZE) == SVC;
}

bool arch_signal_rules(const Code *code, uint64_t address, RuleSet *rules)
{
    bool found = false;
    for (uint64_t back = 0; back <= 2; back++)
        found |= makes_call(code, address - back * INSTRUCTION_SIZE, SYS_rt_sigreturn);
    if (!found)
        return false;
    *rules = (RuleSet){0};
    int32_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (int number = 0; number < REGISTER_COUNT; number++)
        rule_set_add(rules, (Rule){number, REGISTER_SP, true, first + 8 * number});
    return true;
}

bool arch_ends_stack(const Code *code, uint64_t address)
{
    /* musl's clone: blr x1, and then exit. */
    bool is_in_clone = fetch(code, address - INSTRUCTION_SIZE) == 0xd63f0020 &&
                       makes_call(code, address, SYS_exit);
    /* What glibc's makecontext has a function return to: mov x0, x19; cbnz x0, setcontext. */
    uint64_t start = skip_bti(code, address);
    return is_in_clone || (fetch(code, start) == 0xaa1303e0 &&
                           (fetch(code, start + INSTRUCTION_SIZE) & 0xff00001f) == 0xb5000000 &&
                           arch_call_before(code, address).operation != OP_CALL &&
                           arch_decode(code, start + 2 * INSTRUCTION_SIZE).operation == OP_JUMP &&
                           arch_decode(code, start + INSTRUCTION_SIZE).value < (int64_t)address);
}

bool arch_starts_program(const Code *code, uint64_t entry, uint64_t address)
{
    if (address - entry > MAX_START_SIZE ||
        fetch(code, skip_bti(code, entry)) != MOV_TO(REGISTER_FP, 0))
        return false;
    for (; entry + INSTRUCTION_SIZE <= address; entry += INSTRUCTION_SIZE)
        if (arch_decode(code, entry).operation > OP_CALL)
            return false;
    return true;
}

bool arch_starts_thread(const Code *code, uint64_t address)
{
    /* fork makes the same call, but does not go on with cmp x0, 0 or cbz x0. */
    for (uint64_t back = 0; back <= 1; back++) {
        uint64_t after = address - back * INSTRUCTION_SIZE, call = after - 2 * INSTRUCTION_SIZE;
        uint32_t next = fetch(code, after);
        if ((makes_call(code, call, SYS_clone) || makes_call(code, call, SYS_clone3)) &&
            (next == 0xf100001f || (next & 0xff00001f) == 0xb4000000))
            return true;
    }
    return false;
}

/* A throw ends in add sp, sp, x4 or x5, and then goes to the handler. */
static bool is_leaving_for_handler(const Code *code, uint64_t address)
{
    for (uint64_t at = address; address - at <= 2 * INSTRUCTION_SIZE; at -= INSTRUCTION_SIZE) {
        if (at != address && arch_decode(code, at).operation >= OP_CALL)
            break;
        if ((fetch(code, at) & 0xfffeffff) == 0x8b2463ff)
            return true;
    }
    return false;
}

/* glibc's entry for lazy binding forgets what the PLT has pushed. It begins with a hint, and then
 * stp x8, x9, [sp, -SIZE]! */
bool arch_correct_rules(const Code *code, uint64_t address, RuleSet *rules)
{
    Rule *pc = &rules->rules[0], *sp = &rules->rules[rules->count - 1];
    bool begins_binding = (fetch(code, address) & 0xfffff01f) == NOP &&
                          (fetch(code, address + INSTRUCTION_SIZE) & 0xffc07fff) == 0xa98027e8;
    if (begins_binding && !pc->load && !sp->offset)
        sp->offset = 16;
    if (pc->load && pc->base == sp->base && (int64_t)pc->offset - sp->offset == 8 &&
        pc->offset < INT16_MAX)
        sp->offset = pc->offset + 8;
    return !is_leaving_for_handler(code, address);
}

bool arch_grew_frame(const Code *code, uint64_t address, int64_t size)
{
    /* Go works out the SP of a large frame in another register. */
    Instruction step = arch_decode(code, address - INSTRUCTION_SIZE);
    MemoryAccess access;
    if (decode_access(fetch(code, address - INSTRUCTION_SIZE), &access))
        return access.base == REGISTER_SP && access.change == -size;
    return step.operation == OP_MOVE && step.reg == REGISTER_SP &&
           (step.base != REGISTER_SP || step.value == -size);
}

bool arch_go_rules(int32_t frame_size, bool sp_is_own, bool is_injected, RuleSet *rules)
{
    Rule pc = {REGISTER_PC, frame_size ? REGISTER_SP : REGISTER_LINK, frame_size != 0, 0};
    *rules = (RuleSet){0, 2, {{REGISTER_SP, REGISTER_SP, false, frame_size}, pc}};
    return sp_is_own && !is_injected;
}

/* With no red zone, the tables of an epilogue are exact. */
RegisterMask arch_restored_registers(G_GNUC_UNUSED const Code *code, G_GNUC_UNUSED uint64_t start,
                                     G_GNUC_UNUSED uint64_t end, G_GNUC_UNUSED uint64_t address)
{
    return 0;
}

/* An address is put together from pieces, so any function may be referred to. */
bool arch_refers_to(G_GNUC_UNUSED const Code *code, G_GNUC_UNUSED uint64_t address)
{
    return true;
}

/* Every function that calls saves FP, so a search is rare enough to need no bounds. */
FrameSize arch_frame_size(G_GNUC_UNUSED const Code *code, G_GNUC_UNUSED uint64_t start,
                          G_GNUC_UNUSED uint64_t end, G_GNUC_UNUSED uint64_t address)
{
    return (FrameSize){0, UINT32_MAX};
}

/* From GCC 14, a throw ends in: cbz; add sp, sp, x5; br x6 */
static bool ends_throw(const Code *code, uint64_t address)
{
    const uint32_t add = 0x8b2563ff, jump = 0xd61f00c0;
    for (uint64_t at = address - INSTRUCTION_SIZE; at <= address + INSTRUCTION_SIZE;
         at += INSTRUCTION_SIZE)
        if (fetch(code, at) == add && fetch(code, at + INSTRUCTION_SIZE) == jump)
            return true;
    return false;
}

bool arch_has_replaced_fp(const Code *code, uint64_t start, uint64_t address)
{
    if (ends_throw(code, address))
        return true;
    enum {
        LONGEST = 64 * INSTRUCTION_SIZE
    };
    MemoryAccess access;
    for (uint64_t at = start;
         at < address && address - start < LONGEST && arch_decode(code, at).operation < OP_CALL;
         at += INSTRUCTION_SIZE)
        if (decode_access(fetch(code, at), &access) &&
            (access.registers[0] == REGISTER_FP || access.registers[1] == REGISTER_FP))
            return access.loads && access.base != REGISTER_SP;
    return false;
}

SavedStack arch_saved_go_stack(const Code *code, uint64_t address)
{
    enum {
        GOROUTINE_REGISTER = 28,
        MAX_STEPS_TO_LOAD = 4,
    };
    MemoryAccess access;
    for (int i = 0; i < MAX_STEPS_TO_LOAD; i++, address += INSTRUCTION_SIZE)
        if (decode_access(fetch(code, address), &access) && access.loads &&
            access.base == REGISTER_SP)
            return (SavedStack){true, access.registers[0] == GOROUTINE_REGISTER,
                                (int32_t)access.offset};
    return (SavedStack){0};
}
