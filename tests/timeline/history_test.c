#include "support/unit.h"

#include "base/clock.h"
#include "timeline/history.h"

enum {
    THREADS = 10,
    TICKS = 20000,
    TICK_MS = 10,
    RARE_TICK = 12345,
};

/* Each thread switches between two stacks at every tick; one is in a third for one tick. */
static Profile *record(HistoryLimits limits)
{
    PathTable *table = path_table_new(NULL);
    CallPath *paths[] = {call_path_from_marker(table, "even"), call_path_from_marker(table, "odd"),
                         call_path_from_marker(table, "rare")};
    g_autoptr(GRefString) none = labels_intern("");
    History *history = history_new(limits, NS_PER_S);
    for (int tick = 0; tick < TICKS; tick++) {
        for (pid_t tid = 1; tid <= THREADS; tid++) {
            Labels labels = {.tid = tid, .process = none, .thread = none, .wait = none};
            history_add(history,
                        &(Span){&labels, paths[tick == RARE_TICK && tid == 1 ? 2 : tick % 2],
                                NS_PER_S + NS_PER_MS * tick * TICK_MS,
                                .wall_ns = TICK_MS * NS_PER_MS});
        }
    }
    Profile *profile = profile_new();
    Naming *naming = naming_new(profile, NULL);
    history_fill(history, profile, naming);
    naming_free(naming);
    history_free(history);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        call_path_unref(paths[i]);
    path_table_free(table);
    return profile;
}

static void slices_stay_few_and_keep_all_time_where_it_was(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = record((HistoryLimits){1000, 100});
    assert_in_range(profile->slices->len, 300, 1000);
    double all_ms = 0, first_tenth_ms = 0;
    int rare = 0;
    for (guint i = 0; i < profile->slices->len; i++) {
        const Slice *slice = &g_array_index(profile->slices, Slice, i);
        double ms = slice->wall_ns / 1e6, before = TICKS * TICK_MS / 10. - slice->start_ms;
        all_ms += ms;
        first_tenth_ms += ms * CLAMP(before / (slice->end_ms - slice->start_ms), 0, 1);
        const Stack *stack = g_array_index(profile->timed_samples, Sample, slice->sample).stack;
        if (!strcmp(stack->locations[0]->lines[0].function->name, "rare"))
            rare += slice->start_ms == RARE_TICK * TICK_MS && slice->end_ms - slice->start_ms < 12;
    }
    assert_float_equal(all_ms / (THREADS * TICKS * TICK_MS), 1, 1e-4);
    assert_float_equal(first_tenth_ms / all_ms, 0.1, 1e-3);
    assert_int_equal(rare, 1);
}

static void too_many_samples_give_a_note_and_no_part_of_a_history(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = record((HistoryLimits){1000, 15});
    assert_int_equal(profile->slices->len + profile->timed_samples->len, 0);
    assert_int_equal(profile->notes->len, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_stay_few_and_keep_all_time_where_it_was),
        cmocka_unit_test(too_many_samples_give_a_note_and_no_part_of_a_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
