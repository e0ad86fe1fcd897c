#include "support/unit.h"

#include "procfs/selection.h"

static void a_name_matches_the_kernels_or_the_programs(void **state)
{
    (void)state;
    assert_true(selection_name_matches("Gunicorn", "gunicorn", "python3.11"));
    assert_true(selection_name_matches("python*", "gunicorn", "python3.11"));
    assert_true(selection_name_matches("[pool]", "[pool]", ""));
    assert_false(selection_name_matches("corn", "gunicorn", "python3.11"));
    assert_true(selection_name_matches("nightly-backup-job.sh", "nightly-backup-", "bash"));
    assert_false(selection_name_matches("nightly-backup-a", "nightly-backup-", "nightly-backup-b"));
}

static void a_cgroup_goes_by_any_of_its_spellings(void **state)
{
    (void)state;
    static const char text[] = "4:cpu,cpuacct:/docker/ab:c\n1:name=systemd:/old.slice\n"
                               "0::/system.slice/api.service/main\n";
    static const struct {
        const char *path;
        bool matches;
    } cases[] = {
        {"/", true},
        {"/sys/fs/cgroup", true},
        {"/system.slice", true},
        {"/system.slice//api.service/", true},
        {"api.service", true},
        {"/sys/fs/cgroup/system.slice/api.service", true},
        {"/sys/fs/cgroup/unified/system.slice", true},
        {"/sys/fs/cgroup/cpu/docker/ab:c", true},
        {"/sys/fs/cgroup/cpu,cpuacct/docker", true},
        {"/sys/fs/cgroup/systemd/old.slice", true},
        {"/sys/fs/cgroup/memory/docker", false},
        {"/api.service", false},
        {"/system", false},
        {"pi.service", false},
        {"/system.slice/api.service/main/below", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(
            selection_cgroup_matches(cases[i].path, text) == cases[i].matches ? "" : cases[i].path,
            "");
}

static void a_cgroup_holds_exactly_what_lies_below_it(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        GString *paths[] = {g_string_new(NULL), g_string_new(NULL)};
        for (size_t p = 0; p < 2; p++)
            for (int depth = g_rand_int_range(random, 1, 4); depth--;)
                g_string_append_printf(paths[p], "/%.*s", g_rand_int_range(random, 1, 4), "a:b");
        g_autofree char *wanted = g_string_free(paths[0], FALSE);
        g_autofree char *own = g_string_free(paths[1], FALSE);
        g_autofree char *text = g_strconcat("0::", own, "\n", NULL);
        bool is_below = g_str_has_prefix(own, wanted) && strchr("/", own[strlen(wanted)]);
        assert_int_equal(selection_cgroup_matches(wanted, text), is_below);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_matches_the_kernels_or_the_programs),
        cmocka_unit_test(a_cgroup_goes_by_any_of_its_spellings),
        cmocka_unit_test(a_cgroup_holds_exactly_what_lies_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
