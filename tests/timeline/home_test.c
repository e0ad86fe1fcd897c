#include "support/unit.h"

#include "base/clock.h"
#include "timeline/home.h"

#include <glib.h>

enum {
    LOOP = 1,
    OTHER = 2,
};

static const int64_t TICK_NS = 10 * NS_PER_MS;

static void visit(Home *home, unsigned key, unsigned depth, const char *syscall, int times)
{
    while (times--)
        home_visit(home, (KnownWait){key, depth, idling_of_syscall(syscall), 0});
}

static void another_wait_is_home_unless_the_loop_outranks_it(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *loop_call, *call;
        unsigned depth; /* the loop's is 5 */
        int visits;     /* the loop has 100 */
        bool is_home;
    } cases[] = {
        {"epoll_wait", "epoll_wait", 9, 100, false},
        {"epoll_wait", "read", 5, 100, false},
        {"read", "read", 5, 1, false},
        {"read", "read", 5, 100, true},
        {"read", "read", 4, 1, true},
        {"read", "epoll_wait", 9, 1, true},
        {"epoll_wait", "futex", 9, 1, true},
        {"futex", "poll", 9, 100, false},
        {"read", "fsync", 1, 100, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Home home = {0};
        visit(&home, LOOP, 5, cases[i].loop_call, 100);
        visit(&home, OTHER, cases[i].depth, cases[i].call, cases[i].visits);
        assert_int_equal(home_includes(&home, OTHER), cases[i].is_home);
        assert_true(home_includes(&home, LOOP));
    }
}

static void the_loop_outlasts_any_number_of_rare_waits(G_GNUC_UNUSED void **state)
{
    Home home = {0};
    for (unsigned key = 10; key < 5000; key++) {
        visit(&home, LOOP, 5, "poll", 2);
        visit(&home, key, 9, "read", 1);
    }
    assert_true(home_includes(&home, LOOP));
}

/* Each tick finds a fast loop away from home with this chance. Returns the stalls of an hour. */
static int stalls_of_a_steady_load(Home *home, double busy)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    int stalls = 0;
    for (int64_t tick = 0, away = 0; tick < 360000; tick++) {
        if (g_rand_double(random) < busy) {
            away++;
            continue;
        }
        stalls += away >= 5 && home_rules_out_chance(home, away * TICK_NS, away) &&
                  home_finds_unusual(home, away * TICK_NS);
        if (away)
            home_add_trip(home, away * TICK_NS);
        home_add_stay(home, TICK_NS);
        away = 0;
    }
    return stalls;
}

static void chance_makes_no_stalls_and_hides_no_long_one(G_GNUC_UNUSED void **state)
{
    static const struct {
        double busy;
        int64_t stall_ticks;
    } loads[] = {{0.05, 10}, {0.2, 20}, {0.5, 40}, {0.9, 400}};
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        Home home = {0};
        assert_int_equal(stalls_of_a_steady_load(&home, loads[i].busy), 0);
        int64_t ticks = loads[i].stall_ticks;
        assert_true(home_rules_out_chance(&home, ticks * TICK_NS, ticks));
        assert_true(home_finds_unusual(&home, ticks * TICK_NS));
    }
}

static void a_long_trip_that_is_the_rule_is_not_unusual(G_GNUC_UNUSED void **state)
{
    Home home = {0};
    for (int i = 0; i < 30; i++) {
        assert_false(home_finds_unusual(&home, 200 * NS_PER_MS));
        home_add_trip(&home, 200 * NS_PER_MS);
        home_add_stay(&home, NS_PER_S);
    }
    assert_true(home_finds_unusual(&home, 2 * NS_PER_S));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_wait_is_home_unless_the_loop_outranks_it),
        cmocka_unit_test(the_loop_outlasts_any_number_of_rare_waits),
        cmocka_unit_test(chance_makes_no_stalls_and_hides_no_long_one),
        cmocka_unit_test(a_long_trip_that_is_the_rule_is_not_unusual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
