#include "unwind/screen.h"

#include "arch/arch.h"

#include <dwarf.h>

enum {
    MAX_INSTRUCTIONS_SIZE = 1 << 20,
    MAX_REMEMBERED_STATES = 64,
};

/* Operands: 1, 2, 4 and 8 are sizes; n is a LEB128 number, e an expression, r a register that is
 * read, and c the column that gets a rule. What is not listed is refused. */
static const char *const instruction_operands[0x40] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "cn",
    [DW_CFA_restore_extended] = "c",
    [DW_CFA_undefined] = "c",
    [DW_CFA_same_value] = "c",
    [DW_CFA_register] = "cr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "e",
    [DW_CFA_expression] = "ce",
    [DW_CFA_offset_extended_sf] = "cn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "cn",
    [DW_CFA_val_offset_sf] = "cn",
    [DW_CFA_val_expression] = "ce",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "cn",
};

/* No jumps, so an expression ends, and no division. */
static const char *const operation_operands[0x100] = {
    [DW_OP_deref] = "",
    [DW_OP_const1u... DW_OP_const1s] = "1",
    [DW_OP_const2u... DW_OP_const2s] = "2",
    [DW_OP_const4u... DW_OP_const4s] = "4",
    [DW_OP_const8u... DW_OP_const8s] = "8",
    [DW_OP_constu... DW_OP_consts] = "n",
    [DW_OP_dup... DW_OP_over] = "",
    [DW_OP_swap... DW_OP_rot] = "",
    [DW_OP_and] = "",
    [DW_OP_minus] = "",
    [DW_OP_mul... DW_OP_plus] = "",
    [DW_OP_plus_uconst] = "n",
    [DW_OP_shl... DW_OP_xor] = "",
    [DW_OP_eq... DW_OP_ne] = "",
    [DW_OP_lit0... DW_OP_lit31] = "",
    [DW_OP_breg0... DW_OP_breg16] = "n",
    [DW_OP_deref_size] = "1",
};

static void skip_number(Reader *reader, char kind)
{
    if (kind == 'n')
        reader_leb128(reader, false);
    else if (kind)
        reader_take(reader, kind - '0');
}

static bool expression_is_safe(Reader expression)
{
    while (expression.left) {
        const char *operand = operation_operands[reader_unsigned(&expression, 1)];
        if (!operand)
            return false;
        skip_number(&expression, *operand);
    }
    return !expression.failed;
}

static bool skip_operands(ScreenedEntry *screened, Reader *reader, const char *operands)
{
    for (; *operands; operands++) {
        if (*operands == 'r') {
            if (reader_leb128(reader, false) >= REGISTER_PC)
                return false;
        } else if (*operands == 'e') {
            screened->has_expressions = true;
            if (!expression_is_safe(reader_take(reader, reader_leb128(reader, false))))
                return false;
        } else {
            skip_number(reader, *operands);
        }
    }
    return !reader->failed;
}

static void append(GByteArray *bytes, uint64_t value, size_t size)
{
    g_byte_array_append(bytes, (const uint8_t *)&value, size);
}

/* Copies a rule for a register, if it is one that a walk can use. */
static bool copy_rule(ScreenedEntry *screened, uint8_t opcode, uint64_t column, Reader operands)
{
    if (column >= REGISTER_COUNT || column == SP_RULE_COLUMN)
        return true;
    if (opcode == DW_CFA_register && operands.next[0] == SP_RULE_COLUMN) {
        /* That column is taken, but an expression still reads the register. libgcc needs this. */
        static const uint8_t expression[] = {2, DW_OP_breg0 + SP_RULE_COLUMN, 0};
        opcode = DW_CFA_val_expression;
        operands = (Reader){.next = expression, .left = sizeof expression};
        screened->has_expressions = true;
    }
    if (opcode == DW_CFA_val_offset || opcode == DW_CFA_val_offset_sf) {
        /* libunwind lacks these. Their one use is to say that SP is the CFA, the default. */
        return column == REGISTER_SP && operands.next[0] == 0;
    }
    append(screened->bytes, opcode, 1);
    append(screened->bytes, column == REGISTER_SP ? SP_RULE_COLUMN : column, 1);
    g_byte_array_append(screened->bytes, operands.next, operands.left);
    return true;
}

static bool copy_instructions(ScreenedEntry *screened, Reader reader)
{
    int remembered = 0;
    if (reader.left > MAX_INSTRUCTIONS_SIZE)
        return false;
    while (reader.left) {
        uint8_t opcode = reader_unsigned(&reader, 1), kind = opcode & 0xc0;
        uint64_t column = opcode & 0x3f;
        if (kind == DW_CFA_offset || kind == DW_CFA_restore)
            opcode = kind == DW_CFA_offset ? DW_CFA_offset_extended : DW_CFA_restore_extended;
        const char *operands = kind == DW_CFA_advance_loc ? "" : instruction_operands[opcode];
        remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if (!operands || remembered < 0 || remembered > MAX_REMEMBERED_STATES)
            return false;

        bool is_rule = *operands == 'c';
        if (is_rule && !kind)
            column = reader_leb128(&reader, false);
        Reader before = reader;
        if (!skip_operands(screened, &reader, operands + is_rule))
            return false;
        Reader rest = reader_between(before, &reader);
        if (!is_rule) {
            append(screened->bytes, opcode, 1);
            g_byte_array_append(screened->bytes, rest.next, rest.left);
        } else if (!copy_rule(screened, opcode, column, rest)) {
            return false;
        }
    }
    return true;
}

static void patch(GByteArray *bytes, size_t offset, uint32_t value)
{
    memcpy(bytes->data + offset, &value, sizeof value);
}

ScreenedEntry screen_entry(const UnwindEntry *entry)
{
    /* libunwind asserts that the CFA has a rule. This default is one that no walk survives. */
    static const uint8_t defaults[] = {DW_CFA_def_cfa, REGISTER_PC, 0, DW_CFA_undefined,
                                       SP_RULE_COLUMN};
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(256);
    ScreenedEntry screened = {bytes, false};
    append(bytes, 0, 8); /* the index: offsets of the code and of the FDE */

    size_t cie = bytes->len;
    append(bytes, 0, 8); /* length and id */
    append(bytes, 1, 2); /* version 1, no augmentation */
    g_byte_array_append(bytes, entry->factors.next, entry->factors.left);
    append(bytes, REGISTER_PC, 1);
    g_byte_array_append(bytes, defaults, sizeof defaults);
    if (!copy_instructions(&screened, entry->initial_instructions))
        return (ScreenedEntry){0};

    size_t fde = bytes->len;
    append(bytes, 0, 4); /* length */
    append(bytes, bytes->len - cie, 4);
    append(bytes, entry->start, 8);
    append(bytes, entry->end - entry->start, 8);
    if (!copy_instructions(&screened, entry->instructions))
        return (ScreenedEntry){0};

    patch(bytes, 4, fde);
    patch(bytes, cie, fde - cie - 4);
    patch(bytes, fde, bytes->len - fde - 4);
    append(bytes, 0, 8); /* libunwind reads whole words */
    screened.bytes = g_steal_pointer(&bytes);
    return screened;
}
