#include "unwind/cfi.h"

#include "unwind/screen.h"

#include <libunwind.h>

/* Exported for libunwind-ptrace, but declared in no public header. */
#define dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int dwarf_search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                              unw_proc_info_t *info, int need_unwind_info, void *context);

/* Where libunwind sees the screened entry. No stack can be there. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

/* libunwind's rows are opaque. To learn one, we apply it to a frame whose every register holds its
 * own number, high up, and whose memory holds its own address, marked. */
#define TAG_SHIFT 48
#define LOADED_MARK (UINT64_C(1) << 63)

struct Cfi {
    unw_addr_space_t space;
};

struct CfiProgram {
    GByteArray *table;
    uint64_t address;
    void *row; /* libunwind's */
};

/* What the accessors see. */
typedef struct {
    const CfiProgram *program;
    const UnwindEntry *entry;
    const Registers *registers; /* with the stack, NULL for the tagged frame */
    StackMemory *stack;
    uint32_t missing;
} Access;

static uint64_t tag_of(int number)
{
    return (uint64_t)(number + 1) << TAG_SHIFT;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    const Access *access = context;
    unw_dyn_info_t table = {
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .start_ip = access->entry->start,
        .end_ip = access->entry->end,
        .u.rti = {.segbase = TABLE_ADDRESS, .table_data = TABLE_ADDRESS, .table_len = 1},
    };
    return dwarf_search_unwind_table(space, address, &table, info, need_unwind_info, context);
}

static int no_dynamic_info(G_GNUC_UNUSED unw_addr_space_t space, G_GNUC_UNUSED unw_word_t *list,
                           G_GNUC_UNUSED void *context)
{
    return -UNW_ENOINFO;
}

static int access_memory(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address,
                         unw_word_t *value, G_GNUC_UNUSED int write, void *context)
{
    const Access *access = context;
    const GByteArray *table = access->program->table;
    if (copy_read(&(MemoryCopy){TABLE_ADDRESS, table->len, table->data}, address, value))
        return 0;
    if (access->stack)
        return stack_read(access->stack, address, value) ? 0 : -UNW_EINVAL;
    *value = address | LOADED_MARK;
    return 0;
}

static int access_register(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number,
                           unw_word_t *value, G_GNUC_UNUSED int write, void *context)
{
    Access *access = context;
    if (number == REGISTER_PC) {
        *value = access->program->address;
    } else if (!access->registers) {
        *value = tag_of(number);
    } else if (registers_know(access->registers, number)) {
        *value = access->registers->value[number];
    } else {
        access->missing |= 1U << number;
        return -UNW_EBADREG;
    }
    return 0;
}

Cfi *cfi_new(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    Cfi *cfi = g_new(Cfi, 1);
    cfi->space = unw_create_addr_space(&accessors, 0);
    return cfi;
}

void cfi_free(Cfi *cfi)
{
    unw_destroy_addr_space(cfi->space);
    g_free(cfi);
}

void cfi_program_free(CfiProgram *program)
{
    g_byte_array_unref(program->table);
    g_free(program->row);
    g_free(program);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CfiProgram, cfi_program_free)

/* Returns libunwind's result: above 0 for a caller, 0 for none. */
static int apply_row(Cfi *cfi, Access *access, Registers *caller)
{
    unw_cursor_t cursor;
    int result = unw_init_remote(&cursor, cfi->space, access);
    if (result < 0 || (result = unw_apply_reg_state(&cursor, access->program->row)) <= 0)
        return result;
    caller->known = 0;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        unw_word_t value;
        bool matters =
            CALLEE_SAVED_REGISTERS >> number & 1 || number == REGISTER_SP || number == REGISTER_PC;
        if (matters && unw_get_reg(&cursor, number, &value) == 0)
            registers_set(caller, number, value);
    }
    unw_word_t sp;
    if (unw_get_reg(&cursor, SP_RULE_COLUMN, &sp) == 0)
        registers_set(caller, REGISTER_SP, sp);
    return result;
}

bool cfi_run(Cfi *cfi, const CfiProgram *program, StackMemory *stack, const Registers *callee,
             Registers *caller, uint32_t *missing)
{
    Access access = {.program = program, .registers = callee, .stack = stack};
    bool stepped = apply_row(cfi, &access, caller) > 0;
    *missing = access.missing;
    return stepped;
}

static bool add_rule_from_tag(RuleSet *rules, const Registers *tagged, int target)
{
    uint64_t value = tagged->value[target] & ~LOADED_MARK;
    uint64_t base = ((value + tag_of(0) / 2) >> TAG_SHIFT) - 1;
    if (base >= REGISTER_PC)
        return false;
    int64_t offset = value - tag_of(base);
    rule_set_add(rules, (Rule){target, base, tagged->value[target] & LOADED_MARK, offset});
    return offset == (int32_t)offset;
}

static bool rules_from_tags(const Registers *tagged, RuleSet *rules)
{
    *rules = (RuleSet){0};
    bool sound = add_rule_from_tag(rules, tagged, REGISTER_SP) &&
                 add_rule_from_tag(rules, tagged, REGISTER_PC);
    for (int number = 0; sound && number < REGISTER_PC; number++) {
        if (number == REGISTER_SP || !registers_know(tagged, number))
            continue;
        if (tagged->value[number] == tag_of(number))
            rules->kept |= 1U << number;
        else
            sound = add_rule_from_tag(rules, tagged, number);
    }
    return sound;
}

static int keep_row(void *context, void *row, size_t size, unw_word_t start, unw_word_t end)
{
    CfiProgram *program = context;
    if (program->address < start || program->address >= end)
        return 0;
    program->row = g_memdup2(row, size);
    return -UNW_ESTOPUNWIND;
}

CfiResult cfi_decode(Cfi *cfi, const UnwindEntry *entry, uint64_t address, RuleSet *rules,
                     CfiProgram **program)
{
    ScreenedEntry screened = screen_entry(entry);
    if (!screened.bytes)
        return CFI_CORRUPT;
    g_autoptr(CfiProgram) decoded = g_new(CfiProgram, 1);
    *decoded = (CfiProgram){screened.bytes, address, NULL};
    Access access = {.program = decoded, .entry = entry};
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, cfi->space, &access) == 0)
        unw_reg_states_iterate(&cursor, keep_row, decoded);
    if (!decoded->row)
        return CFI_CORRUPT;

    Registers tagged;
    int result = apply_row(cfi, &access, &tagged);
    if (result <= 0)
        return result == 0 ? CFI_OUTERMOST : CFI_CORRUPT;
    if (!screened.has_expressions)
        return rules_from_tags(&tagged, rules) ? CFI_RULES : CFI_CORRUPT;
    *program = g_steal_pointer(&decoded);
    return CFI_PROGRAM;
}
