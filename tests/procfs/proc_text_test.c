#include "support/unit.h"

#include "procfs/maps.h"
#include "procfs/proc.h"

#include <inttypes.h>
#include <string.h>

static const char STAT_TAIL[] =
    "D 1 2 3 0 -1 4194368 10 0 5 0 0 0 0 0 20 0 12 0 777 8192 1 18446744073709551615 4096 5000 "
    "9000 0 0 0 65536 2 4 0 0 0 17 3 0 0 0 0 0 0 0 0 0 0 0 0 0\n";

static void random_text(GRand *random, char *text, int most, const char *likely)
{
    int length = g_rand_int_range(random, 0, most + 1);
    for (int i = 0; i < length; i++)
        text[i] = g_rand_boolean(random) ? likely[g_rand_int_range(random, 0, strlen(likely))]
                                         : (char)g_rand_int_range(random, 1, 256);
    text[length] = '\0';
}

static void stat_is_read_whatever_the_name(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 5000; i++) {
        char name[THREAD_NAME_SIZE];
        random_text(random, name, sizeof name - 1, "() \nR1");
        g_autofree char *text = g_strdup_printf("42 (%s) %s", name, STAT_TAIL);
        ThreadStat stat;
        assert_true(proc_parse_stat(text, &stat));
        assert_string_equal(stat.name, name);
        assert_int_equal(stat.state, STATE_UNINTERRUPTIBLE);
        assert_int_equal(stat.faults, 15);
        assert_int_equal(stat.thread_count, 12);
        assert_int_equal(stat.start_time, 777);
        assert_int_equal(stat.code_start, 4096);
        assert_int_equal(stat.stack_start, 9000);
        assert_int_equal(stat.blocked_signals, SIGNAL_BIT(17));
        assert_int_equal(stat.exit_signal, 17);
        assert_int_equal(stat.cpu, 3);
    }
}

static void syscall_has_three_forms(void **state)
{
    (void)state;
    SyscallStat seen;
    assert_true(proc_parse_syscall("running\n", &seen) && seen.running);
    assert_true(proc_parse_syscall("-1 0x7ff0 0x401000\n", &seen) && !seen.running);
    assert_true(seen.call.number == NO_SYSCALL && seen.sp == 0x7ff0 && seen.pc == 0x401000);
    assert_true(
        proc_parse_syscall("0 0x3 0x10 0xffffffffffffffff 0x0 0x0 0x6 0x7ff0 0x40\n", &seen));
    assert_true(seen.call.number == 0 && seen.call.args[2] == UINT64_MAX && seen.call.args[5] == 6);
    assert_true(seen.sp == 0x7ff0 && seen.pc == 0x40);
    assert_false(proc_parse_syscall("", &seen));
}

static void maps_round_trip(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 200; round++) {
        enum {
            COUNT = 20
        };
        uint64_t starts[COUNT], end = 0;
        char paths[COUNT][24];
        GString *text = g_string_new(NULL);
        for (int i = 0; i < COUNT; i++) {
            starts[i] = end + ((uint64_t)g_rand_int_range(random, 1, 1 << 30) << 12);
            end = starts[i] + 4096;
            paths[i][0] = '/';
            random_text(random, paths[i] + 1, 20, " -:a0");
            g_strdelimit(paths[i], "\n", ' ');
            g_string_append_printf(text, "%08" PRIx64 "-%08" PRIx64 " r-xp %08x fe:01 %d    %s\n",
                                   starts[i], end, i << 12, 90 + i, paths[i]);
        }
        g_autoptr(Maps) maps = maps_parse(g_string_free(text, FALSE));
        for (int i = 0; i < COUNT; i++) {
            const Mapping *found = maps_find(maps, starts[i] + 4095);
            assert_true(found && found->executable && !found->writable);
            assert_int_equal(found->offset, i << 12);
            assert_int_equal(found->inode, 90 + i);
            assert_string_equal(found->path, paths[i]);
            assert_null(maps_find(maps, starts[i] - 1));
        }
    }
}

static void garbage_gives_no_result(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 20000; i++) {
        char noise[40];
        random_text(random, noise, sizeof noise - 1, "()0f- :\n");
        assert_false(proc_parse_stat(noise, &(ThreadStat){0}));
        g_autoptr(Maps) maps = maps_parse(g_strdup(noise));
        assert_int_equal(maps->count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_is_read_whatever_the_name),
        cmocka_unit_test(syscall_has_three_forms),
        cmocka_unit_test(maps_round_trip),
        cmocka_unit_test(garbage_gives_no_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
