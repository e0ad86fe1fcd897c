#include "../unwind/exercise.h"
#include "support/unit.h"

#include <dwarf.h>
#include <sys/auxv.h>

#define USUAL DW_CFA_def_cfa, REGISTER_SP, 8, DW_CFA_offset | REGISTER_PC, 1
#define DECODE(...)                                                                                \
    exercise_instructions((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void assert_rule(Rule rule, int target, int base, bool load, int offset)
{
    assert_int_equal(rule.target, target);
    assert_int_equal(rule.base, base);
    assert_int_equal(rule.load, load);
    assert_int_equal(rule.offset, offset);
}

static void a_row_becomes_rules(G_GNUC_UNUSED void **state)
{
    Decoded row = DECODE(USUAL, DW_CFA_advance_loc | 4, DW_CFA_def_cfa, REGISTER_FP, 16,
                         DW_CFA_offset | REGISTER_FP, 2, DW_CFA_advance_loc1, 0x80, DW_CFA_def_cfa,
                         REGISTER_SP, 8);
    assert_int_equal(row.result, CFI_RULES);
    assert_int_equal(row.rules.count, 3);
    assert_rule(row.rules.rules[0], REGISTER_PC, REGISTER_FP, true, 8);
    assert_rule(row.rules.rules[1], REGISTER_FP, REGISTER_FP, true, 0);
    assert_rule(row.rules.rules[2], REGISTER_SP, REGISTER_FP, false, 16);
    assert_int_equal(row.rules.kept, CALLEE_SAVED_REGISTERS & ~register_bit(REGISTER_FP));
    assert_int_equal(DECODE(USUAL, DW_CFA_undefined, REGISTER_PC).result, CFI_OUTERMOST);
}

static void sp_may_have_a_rule_as_in_longjmp(G_GNUC_UNUSED void **state)
{
    Decoded row = DECODE(DW_CFA_def_cfa, 5, 0, DW_CFA_register, REGISTER_SP, 8, DW_CFA_register,
                         REGISTER_PC, 1);
    assert_int_equal(row.result, CFI_RULES);
    assert_rule(row.rules.rules[0], REGISTER_PC, 1, false, 0);
    assert_rule(row.rules.rules[1], REGISTER_SP, 8, false, 0);
}

static void an_expression_is_computed(G_GNUC_UNUSED void **state)
{
    Decoded row =
        DECODE(USUAL, DW_CFA_def_cfa_expression, 6, DW_OP_breg3, 0x7f, DW_OP_lit3, DW_OP_lit2,
               DW_OP_shl, DW_OP_minus, DW_CFA_val_expression, REGISTER_PC, 2, DW_OP_plus_uconst, 5);
    assert_int_equal(row.result, CFI_PROGRAM);
    assert_int_equal(row.caller.value[REGISTER_SP], 0x1018 - 1 - (3 << 2));
    assert_int_equal(row.caller.value[REGISTER_PC], 0x1018 - 1 - (3 << 2) + 5);
}

static void what_would_exhaust_memory_or_time_gives_no_caller(G_GNUC_UNUSED void **state)
{
    assert_int_equal(DECODE(DW_CFA_nop).result, CFI_CORRUPT);
    assert_int_equal(DECODE(USUAL, DW_CFA_undefined, 0xff, 0xff, 0xff, 0x3f).result, CFI_CORRUPT);
    uint8_t remembering[1000] = {USUAL};
    memset(remembering + 5, DW_CFA_remember_state, sizeof remembering - 5);
    assert_int_equal(exercise_instructions(remembering, sizeof remembering).result, CFI_CORRUPT);
    Decoded loop = DECODE(USUAL, DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff);
    assert_int_equal(loop.caller.known, 0);
}

static void random_instructions_give_sound_rules_or_none(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t decoded = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[12] = {USUAL};
        for (size_t i = 5; i < sizeof bytes; i++)
            bytes[i] = g_rand_int_range(random, 0, g_rand_boolean(random) ? 0x18 : 0x100);
        Decoded row = exercise_instructions(bytes, sizeof bytes);
        decoded += row.rules.count > 0;
        for (size_t i = 0; i < row.rules.count; i++)
            assert_in_range(row.rules.rules[i].base, 0, REGISTER_PC - 1);
    }
    assert_true(decoded > 100);
}

static void a_damaged_file_costs_only_its_rows(G_GNUC_UNUSED void **state)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr);
    size_t intact = exercise_file((const uint8_t *)vdso, size), fewer = 0;
    assert_true(intact > 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autofree uint8_t *copy = g_memdup2(vdso, size);
        for (int i = 0; i < 60; i++)
            copy[g_rand_int_range(random, SELFMAG, size)] = g_rand_int(random);
        size_t length = round % 8 ? size : (size_t)g_rand_int_range(random, 1, size);
        fewer += exercise_file(copy, length) < intact;
    }
    assert_true(fewer > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_becomes_rules),
        cmocka_unit_test(sp_may_have_a_rule_as_in_longjmp),
        cmocka_unit_test(an_expression_is_computed),
        cmocka_unit_test(what_would_exhaust_memory_or_time_gives_no_caller),
        cmocka_unit_test(random_instructions_give_sound_rules_or_none),
        cmocka_unit_test(a_damaged_file_costs_only_its_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
