#include "arch/aarch64/encoding.h"

enum {
    ZERO_OR_SP = 31 /* which of the two, the instruction decides */
};

static int whole_register(uint32_t word, unsigned lowest, bool is_whole)
{
    int number = field(word, lowest, 5);
    return is_whole && number != ZERO_OR_SP ? number : NO_REGISTER;
}

bool decode_access(uint32_t word, MemoryAccess *access)
{
    enum {
        AFTER = 1, /* when the base changes */
        BEFORE = 3
    };
    bool is_vector = field(word, 26, 1), is_pair = (word & 0x3a000000) == 0x28000000;
    int size = field(word, 30, 2), mode = 0;
    bool is_whole = !is_vector && size == (is_pair ? 2 : 3);
    int64_t offset;
    if (is_pair) {
        mode = field(word, 23, 2);
        offset = signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2));
    } else if ((word & 0x3b200000) == 0x38000000) {
        mode = field(word, 10, 2);
        offset = signed_field(word, 12, 9);
    } else if ((word & 0x3b000000) == 0x39000000) {
        offset = field(word, 10, 12) << size;
    } else {
        return false;
    }
    is_whole &= is_pair || !field(word, 23, 1); /* or it is a prefetch */
    *access = (MemoryAccess){
        .loads = field(word, 22, 1),
        .base = field(word, 5, 5),
        .registers = {whole_register(word, 0, is_whole),
                      whole_register(word, 10, is_whole && is_pair)},
        .offset = mode == AFTER ? 0 : offset,
        .change = mode == AFTER || mode == BEFORE ? offset : 0,
    };
    return true;
}

static Instruction going(Operation operation, TargetKind target, int64_t value)
{
    return (Instruction){operation, target, NO_REGISTER, NO_REGISTER, value, 0};
}

static Instruction writing(Operation operation, int reg, int base, int64_t value)
{
    return (Instruction){.operation = operation, .reg = reg, .base = base, .value = value};
}

/* br, blr and ret, with or without authentication. */
static Instruction classify_indirect(uint32_t word)
{
    static const Operation operations[8] = {OP_JUMP, OP_CALL, OP_RETURN};
    Instruction step = going(operations[field(word, 21, 3)], TARGET_COMPUTED, 0);
    bool is_authenticated_return = step.operation == OP_RETURN && field(word, 11, 1);
    step.base = is_authenticated_return ? REGISTER_LINK : field(word, 5, 5);
    return step;
}

static Instruction classify_arithmetic(uint32_t word)
{
    int reg = field(word, 0, 5);
    if ((word & 0xbf800000) == 0x91000000) { /* add and sub of a constant */
        int64_t value = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        return writing(OP_MOVE, reg, field(word, 5, 5), field(word, 30, 1) ? -value : value);
    }
    /* and, or and eor of a constant; add and sub of an extended register */
    bool may_write_sp = ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3) ||
                        (word & 0x3fe00000) == 0x0b200000;
    return reg != ZERO_OR_SP || may_write_sp ? writing(OP_CLOBBER, reg, NO_REGISTER, 0)
                                             : going(OP_OTHER, TARGET_DIRECT, 0);
}

static Instruction classify(uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == 0x14000000)
        return going(word >> 31 ? OP_CALL : OP_JUMP, TARGET_DIRECT,
                     (int64_t)(address + signed_field(word, 0, 26) * INSTRUCTION_SIZE));
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
        bool tests_bit = (word & 0x7e000000) == 0x36000000;
        return going(
            OP_BRANCH, TARGET_DIRECT,
            (int64_t)(address + signed_field(word, 5, tests_bit ? 14 : 19) * INSTRUCTION_SIZE));
    }
    if ((word & 0xfe000000) == 0xd6000000)
        return classify_indirect(word);
    if (!(word >> 16) || (word & 0xffe0001f) == 0xd4200000) /* udf and brk */
        return going(OP_INVALID, TARGET_DIRECT, 0);
    if ((word & 0xbe800000) == 0x0c800000) /* vectors are loaded or stored, and their base moves */
        return writing(OP_CLOBBER, field(word, 5, 5), NO_REGISTER, 0);
    if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        return classify_arithmetic(word);
    return going(OP_OTHER, TARGET_DIRECT, 0);
}

Instruction arch_decode(const Code *code, uint64_t address)
{
    Instruction step = classify(fetch(code, address), address);
    step.next = address + INSTRUCTION_SIZE;
    return step;
}
