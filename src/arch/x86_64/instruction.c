#include "arch/instruction.h"

#include <string.h>

enum {
    MAX_LENGTH = 15,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    ESCAPED = 0x100, /* added to the opcodes that follow 0f */
    VECTOR = 0x200,  /* stands for all of the other opcode maps */
};

/* What follows each opcode. Capitals and m have a ModRM byte; b, w and z have an immediate of 8,
 * 16 and 16 or 32 bits, v one as wide as the operand, o an address; G has one only for TEST.
 * p is a prefix, r REX, 2 and 3 escapes to other maps, c a VEX or EVEX prefix, x invalid. */
static const char forms[] = "mmmmbzxxmmmmbzx2"
                            "mmmmbzxxmmmmbzxx"
                            "mmmmbzpxmmmmbzpx"
                            "mmmmbzpxmmmmbzpx"
                            "rrrrrrrrrrrrrrrr"
                            "................"
                            "xxcmppppzZbB...."
                            "bbbbbbbbbbbbbbbb"
                            "BZxBmmmmmmmmmmmm"
                            "..........x....."
                            "oooo....bz......"
                            "bbbbbbbbvvvvvvvv"
                            "BBw.ccBZx.xxxbxx"
                            "mmmmxxx.mmmmmmmm"
                            "bbbbbbbbzzxb...."
                            "pxppx.GG......mm"
                            /* after 0f */
                            "mmmmx.xxxxxxxmxx"
                            "mmmmmmmmmmmmmmmm"
                            "xxxxxxxxmmmmmmmm"
                            "......xx3x3xxxxx"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "BBBBmmm.mmxxmmmm"
                            "zzzzzzzzzzzzzzzz"
                            "mmmmmmmmmmmmmmmm"
                            "xx.mBmxxxxxmBmmm"
                            "mmmmmmmmmxBmmmmm"
                            "mmBmBBBm........"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmx";

typedef struct {
    uint8_t bytes[3 * MAX_LENGTH]; /* padded with zeros, so that decoding cannot overrun */
    size_t length;
    unsigned opcode, rex, extension;
    bool narrow;
    int reg;  /* ModRM's register operand */
    int rm;   /* its other operand, if that is a register */
    int base; /* else, if that is memory at a register plus the displacement */
    int64_t displacement, immediate;
} Encoding;

static int dwarf_number(unsigned low_bits, bool extended)
{
    static const int8_t numbers[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5};
    return extended ? 8 + (int)(low_bits & 7) : numbers[low_bits & 7];
}

static uint8_t take_byte(Encoding *encoding)
{
    return encoding->bytes[encoding->length++];
}

static int64_t take_number(Encoding *encoding, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, encoding->bytes + encoding->length, size);
    encoding->length += size;
    return size ? (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

static char take_vector_opcode(Encoding *encoding, uint8_t prefix)
{
    unsigned map = prefix == 0xc5 ? 1 : encoding->bytes[encoding->length] & 7;
    encoding->length += prefix == 0xc5 ? 1 : prefix == 0xc4 ? 2 : 3;
    uint8_t opcode = take_byte(encoding);
    encoding->opcode = VECTOR;
    if (map == 1 && opcode == 0x77) /* vzeroupper */
        return '.';
    return map == 3 || (map == 1 && forms[ESCAPED + opcode] == 'B') ? 'B' : 'm';
}

/* Returns the opcode's form. */
static char take_opcode(Encoding *encoding)
{
    uint8_t byte;
    while (byte = take_byte(encoding), forms[byte] == 'p' || forms[byte] == 'r') {
        encoding->rex = forms[byte] == 'r' ? byte : 0;
        encoding->narrow |= byte == 0x66;
    }
    if (forms[byte] == 'c')
        return take_vector_opcode(encoding, byte);
    encoding->opcode = forms[byte] == '2' ? ESCAPED + take_byte(encoding) : byte;
    if (forms[encoding->opcode] != '3')
        return forms[encoding->opcode];
    bool has_immediate = encoding->opcode == ESCAPED + 0x3a;
    take_byte(encoding);
    encoding->opcode = VECTOR;
    return has_immediate ? 'B' : 'm';
}

static void take_operands(Encoding *encoding)
{
    unsigned byte = take_byte(encoding), mode = byte >> 6, base = byte & 7;
    encoding->extension = byte >> 3 & 7;
    encoding->reg = dwarf_number(encoding->extension, encoding->rex & REX_R);
    if (mode == 3) {
        encoding->rm = dwarf_number(base, encoding->rex & REX_B);
        return;
    }
    bool has_sib = base == 4, indexed = false;
    if (has_sib) {
        byte = take_byte(encoding);
        base = byte & 7;
        indexed = dwarf_number(byte >> 3, encoding->rex & REX_X) != REGISTER_SP;
    }
    bool baseless = mode == 0 && base == 5;
    encoding->displacement = take_number(encoding, mode == 1 ? 1 : mode == 2 || baseless ? 4 : 0);
    if (baseless && !has_sib)
        encoding->base = REGISTER_PC;
    else if (!baseless && !indexed)
        encoding->base = dwarf_number(base, encoding->rex & REX_B);
}

static size_t immediate_size(const Encoding *encoding, char form)
{
    size_t usual = encoding->narrow && !(encoding->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return encoding->rex & REX_W ? 8 : usual;
    case 'o':
        return 8;
    case 'G':
        return encoding->extension > 1 ? 0 : encoding->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

static Instruction acting(Operation operation, int reg, int base, int64_t value)
{
    return (Instruction){.operation = operation, .reg = reg, .base = base, .value = value};
}

static Instruction plain(Operation operation)
{
    return acting(operation, NO_REGISTER, NO_REGISTER, 0);
}

static Instruction clobbering(int reg)
{
    return reg == NO_REGISTER ? plain(OP_OTHER) : acting(OP_CLOBBER, reg, NO_REGISTER, 0);
}

/* Opcodes 81 and 83: arithmetic with a constant. */
static Instruction classify_arithmetic(const Encoding *encoding)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5,
        CMP = 7
    };
    int reg = encoding->rm;
    if (reg == NO_REGISTER || encoding->extension == CMP)
        return plain(OP_OTHER);
    switch (encoding->rex & REX_W ? encoding->extension : CMP) {
    case ADD:
        return acting(OP_MOVE, reg, reg, encoding->immediate);
    case SUB:
        return acting(OP_MOVE, reg, reg, -encoding->immediate);
    case AND:
        return acting(OP_ALIGN, reg, reg, encoding->immediate);
    default:
        return clobbering(reg);
    }
}

/* Opcodes 89, 8b and 8d: mov in both directions, and lea. */
static Instruction classify_move(const Encoding *encoding)
{
    bool outward = encoding->opcode == 0x89;
    int written = outward ? encoding->rm : encoding->reg;
    if (!(encoding->rex & REX_W) || (encoding->rm == NO_REGISTER && encoding->base == NO_REGISTER))
        return clobbering(written);
    if (encoding->rm != NO_REGISTER)
        return acting(OP_MOVE, written, outward ? encoding->reg : encoding->rm, 0);
    Operation operation = outward ? OP_STORE : encoding->opcode == 0x8b ? OP_LOAD : OP_MOVE;
    return acting(operation, encoding->reg, encoding->base, encoding->displacement);
}

/* Opcode ff. */
static Instruction classify_indirect(const Encoding *encoding, uint64_t next)
{
    static const Operation operations[8] = {OP_OTHER, OP_OTHER,   OP_CALL, OP_INVALID,
                                            OP_JUMP,  OP_INVALID, OP_PUSH, OP_INVALID};
    Instruction instruction = plain(operations[encoding->extension]);
    instruction.target = encoding->base == REGISTER_PC ? TARGET_LINKED : TARGET_COMPUTED;
    instruction.value = (int64_t)next + encoding->displacement;
    return instruction;
}

static Instruction classify(const Encoding *encoding, uint64_t next)
{
    unsigned opcode = encoding->opcode;
    int named = dwarf_number(opcode, encoding->rex & REX_B);
    int64_t target = next + encoding->immediate;
    switch (opcode) {
    case 0x01: /* add, or, and, sub and xor, to the ModRM operand */
    case 0x09:
    case 0x21:
    case 0x29:
    case 0x31:
    case 0xc7:
        return clobbering(encoding->rm);
    case 0x03: /* the same and cmov, from it */
    case 0x0b:
    case 0x23:
    case 0x2b:
    case 0x33:
    case ESCAPED + 0x40 ... ESCAPED + 0x4f:
        return clobbering(encoding->reg);
    case 0x87: /* xchg */
        return clobbering(encoding->rm == REGISTER_SP ? encoding->rm : encoding->reg);
    case 0x39:
        return acting(OP_COMPARE, encoding->rm, encoding->reg, 0);
    case 0x50 ... 0x5f:
        return acting(opcode < 0x58 ? OP_PUSH : OP_POP, named, NO_REGISTER, 0);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return plain(OP_PUSH);
    case 0x8f:
    case 0x9d:
        return plain(OP_POP);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case ESCAPED + 0x80 ... ESCAPED + 0x8f:
        return acting(OP_BRANCH, NO_REGISTER, NO_REGISTER, target);
    case 0x81:
    case 0x83:
        return classify_arithmetic(encoding);
    case 0x89:
    case 0x8b:
    case 0x8d:
        return classify_move(encoding);
    case 0x90:
    case ESCAPED + 0x1f:
        return plain(OP_PADDING);
    case 0xb8 ... 0xbf:
        return clobbering(named);
    case 0xc2:
    case 0xc3:
        return plain(OP_RETURN);
    case 0xc9:
        return plain(OP_LEAVE);
    case 0xe8:
    case 0xe9:
    case 0xeb:
        return acting(opcode == 0xe8 ? OP_CALL : OP_JUMP, NO_REGISTER, NO_REGISTER, target);
    case 0xff:
        return classify_indirect(encoding, next);
    default:
        return plain(OP_OTHER);
    }
}

Instruction arch_decode(const Code *code, uint64_t address)
{
    uint64_t offset = address - code->address;
    if (offset >= code->size)
        return plain(OP_INVALID);
    size_t available = code->size - offset < MAX_LENGTH ? code->size - offset : MAX_LENGTH;
    Encoding encoding = {.reg = NO_REGISTER, .rm = NO_REGISTER, .base = NO_REGISTER};
    memcpy(encoding.bytes, code->bytes + offset, available);

    char form = take_opcode(&encoding);
    if (form == 'm' || (form >= 'A' && form <= 'Z'))
        take_operands(&encoding);
    encoding.immediate = take_number(&encoding, immediate_size(&encoding, form));
    uint64_t next = address + encoding.length;
    bool valid = form != 'x' && encoding.length <= available;
    Instruction instruction = valid ? classify(&encoding, next) : plain(OP_INVALID);
    instruction.next = next;
    return instruction;
}
