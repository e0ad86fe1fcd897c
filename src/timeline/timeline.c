#include "timeline/timeline.h"

typedef struct {
    Labels labels;
    Span span; /* its path is NULL if that is what it waits for */
} HeldSpan;

void timeline_init(Timeline *timeline, GPtrArray *sinks, const Labels *labels, Moment start)
{
    *timeline = (Timeline){.sinks = sinks, .labels = labels_hold(labels), .since = start};
}

static void hand_out(const Timeline *timeline, const Span *span)
{
    for (size_t i = 0; i < timeline->sinks->len; i++) {
        const SpanSink *sink = timeline->sinks->pdata[i];
        sink->on_span(sink->context, span);
    }
}

/* With no path, the spans are dropped. */
static void release_held_back(Timeline *timeline, CallPath *path)
{
    g_autoptr(GArray) spans = g_steal_pointer(&timeline->held_back);
    for (size_t i = 0; spans && i < spans->len; i++) {
        HeldSpan *held = &g_array_index(spans, HeldSpan, i);
        g_autoptr(CallPath) own_path = held->span.path;
        held->span.labels = &held->labels;
        held->span.path = own_path ? own_path : path;
        if (path)
            hand_out(timeline, &held->span);
        labels_release(&held->labels);
    }
}

void timeline_clear(Timeline *timeline)
{
    release_held_back(timeline, NULL);
    labels_release(&timeline->labels);
    g_clear_pointer(&timeline->path, call_path_unref);
}

void timeline_insert(Timeline *timeline, Moment end, const Labels *labels, CallPath *path)
{
    Moment since = timeline->since;
    end.ns = MAX(end.ns, since.ns);
    if (end.ns == since.ns && end.ticks == since.ticks)
        return;
    Span span = {
        labels, path, since.ns, end.ns - since.ns, end.ticks - since.ticks, timeline->cpu_wait_ns};
    timeline->since = end;
    timeline->cpu_wait_ns = 0;
    if (path && !timeline->held_back) {
        hand_out(timeline, &span);
        return;
    }
    if (!timeline->held_back)
        timeline->held_back = g_array_new(FALSE, FALSE, sizeof(HeldSpan));
    if (path)
        call_path_ref(path);
    HeldSpan held = {labels_hold(labels), span};
    g_array_append_val(timeline->held_back, held);
}

void timeline_advance(Timeline *timeline, Moment end)
{
    timeline_insert(timeline, end, &timeline->labels, timeline->path);
}

void timeline_set_labels(Timeline *timeline, const Labels *labels)
{
    Labels old = timeline->labels;
    timeline->labels = labels_hold(labels);
    labels_release(&old);
}

void timeline_set_path(Timeline *timeline, CallPath *path)
{
    G_GNUC_UNUSED g_autoptr(CallPath) old = timeline->path;
    timeline->path = path ? call_path_ref(path) : NULL;
    if (path)
        release_held_back(timeline, path);
}

void timeline_write_off(Timeline *timeline, int64_t before_ns, CallPath *lost)
{
    if (timeline->held_back &&
        g_array_index(timeline->held_back, HeldSpan, 0).span.start_ns < before_ns)
        release_held_back(timeline, lost);
}
