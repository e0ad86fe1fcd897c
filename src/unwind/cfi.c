#include "unwind/cfi.h"

#include <dwarf.h>

enum {
    MAX_COLUMNS = 160,
    MAX_REMEMBERED_STATES = 64,
};

/* Each instruction's operands: 1, 2 and 4 are sizes, n is a number, c a column and b a block. */
static const char *const operands_of[0x100] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "cn",
    [DW_CFA_restore_extended... DW_CFA_same_value] = "c",
    [DW_CFA_register] = "cn",
    [DW_CFA_remember_state... DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register... DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "cb",
    [DW_CFA_offset_extended_sf] = "cn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset... DW_CFA_val_offset_sf] = "cn",
    [DW_CFA_val_expression] = "cb",
    [DW_CFA_AARCH64_negate_ra_state] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "cn",
    [DW_CFA_advance_loc... DW_CFA_offset - 1] = "",
    [DW_CFA_offset... DW_CFA_restore - 1] = "n",
    [DW_CFA_restore... 0xff] = "",
};

/* libdw allocates up to the highest column, and again for each remembered state. A few hostile
 * bytes could make that gigabytes. */
static bool needs_little_memory(Reader code)
{
    for (int remembered = 0; code.left;) {
        uint8_t opcode = reader_unsigned(&code, 1);
        remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if (!operands_of[opcode] || remembered > MAX_REMEMBERED_STATES)
            return false;
        for (const char *kind = operands_of[opcode]; *kind; kind++) {
            bool is_size = g_ascii_isdigit(*kind);
            uint64_t number = is_size ? (uint64_t)*kind - '0' : reader_leb128(&code, false);
            if (*kind == 'c' && number >= MAX_COLUMNS)
                return false;
            if (is_size || *kind == 'b')
                reader_take(&code, number);
        }
    }
    return !code.failed;
}

/* libdw takes tables only as sections of an ELF file. */
typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    uint8_t contents[];
} TableFile;

static TableFile *table_file_new(Reader section, size_t *size)
{
    *size = sizeof(TableFile) + section.left;
    TableFile *file = g_malloc0(*size + ENTRY_PADDING);
    *file = (TableFile){
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_machine = ELF_MACHINE,
                   .e_shoff = offsetof(TableFile, sections),
                   .e_shnum = G_N_ELEMENTS(file->sections),
                   .e_shstrndx = 2},
        .sections = {[1] = {.sh_name = 1,
                            .sh_type = SHT_PROGBITS,
                            .sh_addr = section.address,
                            .sh_offset = sizeof *file,
                            .sh_size = section.left},
                     [2] = {.sh_type = SHT_STRTAB,
                            .sh_offset = offsetof(TableFile, names),
                            .sh_size = sizeof file->names}},
        .names = "\0.eh_frame",
    };
    memcpy(file->contents, section.next, section.left);
    return file;
}

static void add_formula(CfiProgram *program, int target, const Dwarf_Op *ops, size_t count)
{
    program->formulas[program->count++] = (Formula){target, count, ops};
}

/* The formulas point into libdw's memory and into `room`. */
static CfiResult read_row(Dwarf_Frame *row, Dwarf_Op room[][3], CfiProgram *program)
{
    Dwarf_Op *ops;
    size_t count;
    int return_column = dwarf_frame_info(row, NULL, NULL, NULL);
    if (dwarf_frame_register(row, return_column, room[REGISTER_PC], &ops, &count) != 0)
        return CFI_CORRUPT;
    if (!count && ops)
        return CFI_OUTERMOST;
    if (!count) { /* it is still in the register where the call put it */
        room[REGISTER_PC][0] = (Dwarf_Op){.atom = DW_OP_regx, .number = return_column};
        ops = room[REGISTER_PC];
        count = 1;
    }
    add_formula(program, REGISTER_PC, ops, count);

    for (int number = 0; number < REGISTER_PC; number++) {
        if (number != REGISTER_SP && !(CALLEE_SAVED_REGISTERS & register_bit(number)))
            continue;
        if (dwarf_frame_register(row, number, room[number], &ops, &count) != 0)
            return CFI_CORRUPT;
        static const Dwarf_Op cfa[] = {{.atom = DW_OP_call_frame_cfa}, {.atom = DW_OP_stack_value}};
        if (count)
            add_formula(program, number, ops, count);
        else if (number == REGISTER_SP)
            add_formula(program, number, cfa, G_N_ELEMENTS(cfa));
        else if (!ops || number != REGISTER_FP) /* libdw's defaults call rbx undefined */
            program->kept |= register_bit(number);
    }
    if (dwarf_frame_cfa(row, &ops, &count) != 0 || !count)
        return CFI_CORRUPT;
    program->cfa = (Formula){.count = count, .ops = ops};
    return CFI_PROGRAM;
}

/* Knows the forms in which libdw gives the rules that are no expressions. */
static bool add_rule(RuleSet *rules, const Dwarf_Op *cfa, const Formula *formula)
{
    const Dwarf_Op *op = formula->ops, *end = op + formula->count;
    uint64_t base = op->number, offset = 0;
    bool load = false;
    if (op->atom == DW_OP_call_frame_cfa) {
        base = cfa->number;
        offset = cfa->number2;
        if (op + 1 < end && op[1].atom == DW_OP_plus_uconst)
            offset += (++op)->number;
        load = op + 1 == end || op[1].atom != DW_OP_stack_value;
        op += !load;
    } else if (op->atom != DW_OP_regx) {
        return false;
    }
    rule_set_add(rules, (Rule){formula->target, base, load, (int32_t)offset});
    return op + 1 == end && base < REGISTER_PC && offset == (uint64_t)(int32_t)offset;
}

static bool rules_of(const CfiProgram *program, RuleSet *rules)
{
    RuleSet set = {.kept = program->kept};
    bool plain = program->cfa.count == 1 && program->cfa.ops->atom == DW_OP_bregx;
    for (size_t i = 0; plain && i < program->count; i++)
        plain = add_rule(&set, program->cfa.ops, &program->formulas[i]);
    if (plain)
        *rules = set;
    return plain;
}

/* A handler gets its exception there, so only a function that throws has a slot for it. */
static bool saves_result_register(Dwarf_Frame *row)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    return dwarf_frame_register(row, REGISTER_RESULT, room, &ops, &count) == 0 && count;
}

CfiResult cfi_decode(const UnwindEntry *entry, uint64_t address, RuleSet *rules,
                     CfiProgram **program)
{
    if (!needs_little_memory(entry->instructions[0]) ||
        !needs_little_memory(entry->instructions[1]))
        return CFI_CORRUPT;
    size_t size;
    g_autofree TableFile *file = table_file_new(entry->section, &size);
    Elf *elf = elf_memory((char *)file, size);
    Dwarf_CFI *table = dwarf_getcfi_elf(elf);
    Dwarf_Frame *row = NULL;
    Dwarf_Op room[REGISTER_COUNT][3];
    CfiProgram found = {0};
    CfiResult result =
        dwarf_cfi_addrframe(table, address, &row) == 0 ? read_row(row, room, &found) : CFI_CORRUPT;
    if (result == CFI_PROGRAM && rules_of(&found, rules))
        result = saves_result_register(row) ? CFI_THROWING : CFI_RULES;
    else if (result == CFI_PROGRAM && !(*program = cfi_program_copy(&found)))
        result = CFI_CORRUPT;
    free(row);
    dwarf_cfi_end(table);
    elf_end(elf);
    return result;
}
