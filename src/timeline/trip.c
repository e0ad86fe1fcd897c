#include "timeline/trip.h"

enum {
    MOST_STEPS = 4096
};

typedef struct {
    Labels labels;
    Span span;
} Step;

static void step_clear(void *item)
{
    Step *step = item;
    labels_release(&step->labels);
    call_path_unref(step->span.path);
}

Trip *trip_new(int64_t start_ns)
{
    Trip trip = {.steps = g_array_new(FALSE, FALSE, sizeof(Step)), .start_ns = start_ns};
    g_array_set_clear_func(trip.steps, step_clear);
    return g_memdup2(&trip, sizeof trip);
}

void trip_free(void *trip)
{
    g_array_unref(((Trip *)trip)->steps);
    g_free(trip);
}

static Step *step_at(const Trip *trip, guint index)
{
    return &g_array_index(trip->steps, Step, index);
}

bool trip_is_whole(const Trip *trip)
{
    return trip->steps->len < MOST_STEPS;
}

void trip_add(Trip *trip, const Span *span)
{
    trip->wall_ns += span->wall_ns;
    if (!trip_is_whole(trip))
        return;
    Step *last = trip->steps->len ? step_at(trip, trip->steps->len - 1) : NULL;
    if (last && last->span.path == span->path && labels_identical(&last->labels, span->labels)) {
        last->span.wall_ns += span->wall_ns;
        last->span.ticks += span->ticks;
        return;
    }
    call_path_ref(span->path);
    g_array_append_vals(trip->steps, &(Step){labels_hold(span->labels), *span}, 1);
}

void trip_replay(const Trip *trip, const SpanSink *sink)
{
    for (guint i = 0; i < trip->steps->len; i++) {
        Span span = step_at(trip, i)->span;
        span.labels = &step_at(trip, i)->labels;
        sink->on_span(sink->context, &span);
    }
}

static const char *name_at(const Sample *sample, uint32_t level)
{
    const Stack *stack = sample->stack;
    if (level >= stack->depth)
        return NULL;
    const Location *location = stack->locations[stack->depth - 1 - level];
    return location->lines[location->line_count - 1].function->name;
}

/* Past the end of the stack, samples differ by what the thread did there. */
static bool go_the_same_way(const Sample *a, const Sample *b, uint32_t level)
{
    const char *name = name_at(a, level);
    return name == name_at(b, level) &&
           (name || (a->labels.state == b->labels.state && a->labels.mode == b->labels.mode));
}

/* Keeps the samples that go the way that most of the time goes, at this level from the root. This
 * is a majority vote with weights: if no way has a majority, any will do. */
static guint follow_majority(Sample *samples, guint count, uint32_t level)
{
    Sample leader = samples[0];
    int64_t lead_ns = 0;
    for (guint i = 0; i < count; i++) {
        lead_ns +=
            go_the_same_way(&samples[i], &leader, level) ? samples[i].wall_ns : -samples[i].wall_ns;
        if (lead_ns < 0)
            leader = samples[i], lead_ns = -lead_ns;
    }
    guint kept = 0;
    for (guint i = 0; i < count; i++)
        if (go_the_same_way(&samples[i], &leader, level))
            samples[kept++] = samples[i];
    return kept;
}

Sample trip_sample(const Trip *trip, Naming *naming)
{
    guint count = trip->steps->len;
    g_autofree Sample *samples = g_new0(Sample, count);
    for (guint i = 0; i < count; i++) {
        const Step *step = step_at(trip, i);
        samples[i] =
            (Sample){naming_stack(naming, step->span.path), step->labels, 0, step->span.wall_ns};
    }
    for (uint32_t level = 0; level <= samples[0].stack->depth; level++)
        count = follow_majority(samples, count, level);
    samples[0].wall_ns = trip->wall_ns;
    return samples[0];
}

const Labels *trip_longest_labels(const Trip *trip)
{
    const Step *longest = step_at(trip, 0);
    for (guint i = 1; i < trip->steps->len; i++)
        if (step_at(trip, i)->span.wall_ns > longest->span.wall_ns)
            longest = step_at(trip, i);
    return &longest->labels;
}
