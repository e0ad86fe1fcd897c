/* Writes the page of an hour of 100 threads to standard output. Each thread changes its stack at
 * every tick, among 200 stacks of 30 frames. Only the spans are made up. */
#include "base/clock.h"
#include "formats/html.h"
#include "timeline/history.h"

enum {
    THREADS = 100,
    STACKS = 200,
    DEPTH = 30,
    TICKS = 360000,
};

static const int64_t PERIOD_NS = 10 * NS_PER_MS;

static const Stack *deepen(Profile *profile, const Stack *stack)
{
    const Location *locations[DEPTH] = {stack->locations[0]};
    for (unsigned i = 1; i < DEPTH; i++) {
        g_autofree char *name = g_strdup_printf("caller_%u_%u", i, stack->index >> i / 3);
        locations[i] = profile_marker(profile, name);
    }
    return profile_stack(profile, locations, DEPTH);
}

int main(void)
{
    PathTable *table = path_table_new(NULL);
    CallPath *paths[STACKS];
    for (int i = 0; i < STACKS; i++) {
        g_autofree char *name = g_strdup_printf("leaf_%d", i);
        paths[i] = call_path_from_marker(table, name);
    }
    const char *none = labels_intern(""), *name = labels_intern("worker");
    History *history = history_new(HISTORY_LIMITS, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int64_t tick = 0; tick < TICKS; tick++) {
        for (pid_t tid = 1; tid <= THREADS; tid++) {
            unsigned stack = g_rand_int(random) % STACKS;
            Labels labels = {stack % 2, 1, tid, name, name, "", .wait = none};
            history_add(history,
                        &(Span){&labels, paths[stack], tick * PERIOD_NS, .wall_ns = PERIOD_NS});
        }
    }
    Profile *profile = profile_new();
    profile->facts = (RecordingFacts){.duration_ns = TICKS * PERIOD_NS, .period_ns = PERIOD_NS};
    history_fill(history, profile, naming_new(profile, NULL));
    for (guint i = 0; i < profile->timed_samples->len; i++) {
        Sample *sample = &g_array_index(profile->timed_samples, Sample, i);
        sample->stack = deepen(profile, sample->stack);
    }
    html_write(profile, NULL, stdout);
    return fflush(stdout) != 0;
}
