#include "../unwind/exercise.h"
#include "support/unit.h"

#include <dwarf.h>
#include <sys/auxv.h>

#define USUAL DW_CFA_def_cfa, REGISTER_SP, 8, DW_CFA_offset | REGISTER_PC, 1
#define DECODE(rules, ...)                                                                         \
    exercise_instructions(*state, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}), rules)

static void assert_rule(Rule rule, int target, int base, bool load, int offset)
{
    assert_int_equal(rule.target, target);
    assert_int_equal(rule.base, base);
    assert_int_equal(rule.load, load);
    assert_int_equal(rule.offset, offset);
}

static void a_row_becomes_rules(void **state)
{
    RuleSet set;
    assert_int_equal(DECODE(&set, USUAL, DW_CFA_advance_loc | 4, DW_CFA_def_cfa, REGISTER_FP, 16,
                            DW_CFA_offset | REGISTER_FP, 2, DW_CFA_advance_loc1, 0x80,
                            DW_CFA_def_cfa, REGISTER_SP, 8),
                     CFI_RULES);
    assert_int_equal(set.count, 3);
    assert_rule(set.rules[0], REGISTER_SP, REGISTER_FP, false, 16);
    assert_rule(set.rules[1], REGISTER_PC, REGISTER_FP, true, 8);
    assert_rule(set.rules[2], REGISTER_FP, REGISTER_FP, true, 0);
    assert_int_equal(set.kept, CALLEE_SAVED_REGISTERS & ~(1U << REGISTER_FP));
    assert_int_equal(DECODE(&set, USUAL, DW_CFA_undefined, REGISTER_PC), CFI_OUTERMOST);
}

static void sp_may_have_a_rule_as_in_longjmp(void **state)
{
    RuleSet set;
    assert_int_equal(DECODE(&set, DW_CFA_def_cfa, 5, 0, DW_CFA_register, REGISTER_SP, 8,
                            DW_CFA_register, REGISTER_PC, 1),
                     CFI_RULES);
    assert_rule(set.rules[0], REGISTER_SP, 8, false, 0);
    assert_rule(set.rules[1], REGISTER_PC, 1, false, 0);
}

static void what_would_crash_or_hang_libunwind_is_corrupt(void **state)
{
    RuleSet set;
    /* No rule for the CFA; a register past its arrays; INT64_MIN / -1; an endless loop. */
    assert_int_equal(DECODE(&set, DW_CFA_nop), CFI_CORRUPT);
    assert_int_equal(DECODE(&set, USUAL, DW_CFA_register, 3, 0xff, 0xff, 0xff, 0x7f), CFI_CORRUPT);
    assert_int_equal(DECODE(&set, USUAL, DW_CFA_def_cfa_expression, 7, DW_OP_lit1, DW_OP_const1u,
                            63, DW_OP_shl, DW_OP_const1s, 0xff, DW_OP_div),
                     CFI_CORRUPT);
    assert_int_equal(DECODE(&set, USUAL, DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff),
                     CFI_CORRUPT);
}

static void random_instructions_give_sound_rules_or_none(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t decoded = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[12] = {USUAL};
        for (size_t i = 5; i < sizeof bytes; i++)
            bytes[i] = g_rand_int_range(random, 0, g_rand_boolean(random) ? 0x18 : 0x100);
        RuleSet set;
        if (exercise_instructions(*state, bytes, sizeof bytes, &set) != CFI_RULES)
            continue;
        decoded++;
        for (size_t i = 0; i < set.count; i++)
            assert_in_range(set.rules[i].base, 0, REGISTER_PC - 1);
    }
    assert_true(decoded > 100);
}

static void a_damaged_file_costs_only_its_rows(void **state)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr);
    size_t intact = exercise_file(*state, (const uint8_t *)vdso, size), fewer = 0;
    assert_true(intact > 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autofree uint8_t *copy = g_memdup2(vdso, size);
        for (int i = 0; i < 60; i++)
            copy[g_rand_int_range(random, SELFMAG, size)] = g_rand_int(random);
        size_t length = round % 8 ? size : (size_t)g_rand_int_range(random, 1, size);
        fewer += exercise_file(*state, copy, length) < intact;
    }
    assert_true(fewer > 0);
}

static int set_up(void **state)
{
    *state = cfi_new();
    return 0;
}

static int tear_down(void **state)
{
    cfi_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_becomes_rules),
        cmocka_unit_test(sp_may_have_a_rule_as_in_longjmp),
        cmocka_unit_test(what_would_crash_or_hang_libunwind_is_corrupt),
        cmocka_unit_test(random_instructions_give_sound_rules_or_none),
        cmocka_unit_test(a_damaged_file_costs_only_its_rows),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
