#include "report/caveats.h"

#include "analysis/place.h"
#include "analysis/ranking.h"
#include "report/jit_hint.h"
#include "report/phrases.h"

#include <inttypes.h>

enum {
    MOST_FILES = 3,
    MOST_NOTES = 4,
};

#define ADD(caveats, ...) g_ptr_array_add(caveats, g_strdup_printf(__VA_ARGS__))

static void add_ticks(GPtrArray *caveats, const RecordingFacts *facts)
{
    if (facts->ticks_late)
        ADD(caveats, "%" PRId64 " of %" PRId64 " ticks came late; no time is lost by that.",
            facts->ticks_late, facts->ticks_due);
    if (facts->calls_cut)
        ADD(caveats, "%" PRId64 " %s have been cut short by a stop; --stop=never avoids that.",
            facts->calls_cut, facts->calls_cut == 1 ? "call may" : "calls may");
}

static void add_throttling(GPtrArray *caveats, const GPtrArray *samples)
{
    Group all = samples_times(samples);
    if (all.mode_ns[MODE_THROTTLED] > all.state_ns[STATE_RUNNING] / 10)
        ADD(caveats, "Throttled for %s of the running time: its cgroup's CPU quota is too small.",
            phrase_percent(all.mode_ns[MODE_THROTTLED], all.state_ns[STATE_RUNNING]).text);
}

static void add_markers(GPtrArray *caveats, const GPtrArray *samples)
{
    static const struct {
        const char *marker, *meaning;
    } markers[] = {
        {FRAME_TRUNCATED, "has a stack that could not be followed to its start"},
        {FRAME_LOST, "has no stack"},
        {FRAME_OVERFLOW, "is in stacks past the limit on their number"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++) {
        int64_t marked_ns = samples_marked_ns(samples, markers[i].marker);
        if (marked_ns)
            ADD(caveats, "%s of the time %s: see %s.",
                phrase_percent(marked_ns, samples_wall_ns(samples)).text, markers[i].meaning,
                markers[i].marker);
    }
}

/* The frame whose name a reader would miss: the place, or what a running thread was in. */
static const Location *nameless_frame(const Sample *sample)
{
    Place place = stack_find_place(sample->stack);
    const Location *leaf = sample->stack->locations[0];
    if (place.line->function->unnamed)
        return place.location;
    bool runs = sample->labels.state == STATE_RUNNING;
    return runs && leaf->lines[0].function->unnamed ? leaf : NULL;
}

/* A file matters if it hides a tenth of all time, or of the running time. */
static void add_missing_symbols(GPtrArray *caveats, const GPtrArray *samples)
{
    Grouping *by_file = grouping_new();
    Group all = samples_times(samples);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        const Location *frame = nameless_frame(sample);
        if (frame)
            grouping_add(by_file, GROUP_KEY(frame->binary ? frame->binary->path : NULL, 0, 0, 0),
                         sample);
    }
    g_autoptr(GPtrArray) files = grouping_finish(by_file);
    g_autoptr(GString) paths = g_string_new(NULL);
    for (guint i = 0, named = 0; i < files->len; i++) {
        const Group *file = files->pdata[i];
        const char *path = (const char *)file->key.parts[0];
        if (file->wall_ns <= all.wall_ns / 10 &&
            file->state_ns[STATE_RUNNING] <= all.state_ns[STATE_RUNNING] / 10)
            continue;
        if (!path)
            g_ptr_array_add(caveats, jit_hint(samples));
        else if (path[0] != '[' && named++ < MOST_FILES)
            g_string_append_printf(paths, "%s%s", paths->len ? ", " : "", path);
    }
    if (!paths->len)
        return;
    ADD(caveats, "No symbols for %s.", paths->str);
    ADD(caveats,
        "  Install the debug package, or add --debuginfod or --debug-dir DIR, to a report too.");
}

GPtrArray *profile_caveats(const Profile *profile)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    add_throttling(caveats, profile->samples);
    add_ticks(caveats, &profile->facts);
    add_markers(caveats, profile->samples);
    add_missing_symbols(caveats, profile->samples);
    const GPtrArray *notes = profile->notes;
    for (guint i = 0; i < MIN(notes->len, MOST_NOTES); i++)
        g_ptr_array_add(caveats, g_strdup(notes->pdata[i]));
    if (notes->len > MOST_NOTES)
        ADD(caveats, "The profile's comments hold %u more.", notes->len - MOST_NOTES);
    if (*profile->method)
        ADD(caveats, "Method: %s", profile->method);
    return caveats;
}
