#include "support/unit.h"

#include "base/clock.h"
#include "base/values.h"

/* -1 if it is refused. */
static int64_t duration_ms(const char *text)
{
    int64_t ns;
    return value_parse_duration("-d", text, 0, &ns, NULL) ? ns / NS_PER_MS : -1;
}

static int rate(const char *text)
{
    int hz;
    return value_parse_number("-f", text, "Hz", 1, 10000, &hz, NULL) ? hz : -1;
}

static void values_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ms;
    } durations[] = {
        {"30", 30000}, {"1.5s", 1500}, {" 500 MS ", 500}, {"2min", 120000},  {"1h30m", 5400000},
        {".5", 500},   {"", -1},       {"1h30", -1},      {"1,5", -1},       {"-1", -1},
        {"1e3", -1},   {"inf", -1},    {"1.2.3", -1},     {"5 parsecs", -1}, {"999d", -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(durations); i++)
        assert_int_equal(duration_ms(durations[i].text), durations[i].ms);
    assert_int_equal(rate("99"), 99);
    assert_int_equal(rate(" 099 hz "), 99);
    assert_int_equal(rate("1.1kHz"), 1100);
    assert_int_equal(rate("99.5"), -1);
    assert_int_equal(rate("1,000"), -1);
}

static void any_duration_reads_back(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        int minutes = g_rand_int_range(random, 0, 1000), ms = g_rand_int_range(random, 0, 60000);
        const char *gap = g_rand_boolean(random) ? " " : "";
        g_autofree char *text = g_strdup_printf("%d%s%s%s%d.%03d%ss", minutes, gap,
                                                g_rand_boolean(random) ? "M" : "minutes", gap,
                                                ms / 1000, ms % 1000, gap);
        assert_int_equal(duration_ms(text), minutes * 60000 + ms);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_as_people_type_them),
        cmocka_unit_test(any_duration_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
