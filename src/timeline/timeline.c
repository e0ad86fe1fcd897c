#include "timeline/timeline.h"

#include "base/clock.h"

static const int64_t STRETCH_NS = NS_PER_S, LEAST_STRETCH_PERIODS = 32;
/* Settling waits no longer than this for a stack. */
static const int64_t LONGEST_AWAIT_NS = 10 * NS_PER_S;

/* A stack that the thread was found in, once or several times in a row. */
typedef struct {
    Labels labels;  /* held */
    CallPath *path; /* NULL while it is awaited */
    int64_t stands_for_ns;
    int64_t woken_ns; /* how long the thread queued when this wait had ended */
    int64_t wakeups;
    bool provisional;
} Sighting;

static void sighting_clear(void *item)
{
    Sighting *sighting = item;
    labels_release(&sighting->labels);
    g_clear_pointer(&sighting->path, call_path_unref);
}

static Sighting *sighting_at(const Timeline *timeline, size_t index)
{
    return &g_array_index(timeline->sightings, Sighting, index);
}

static bool is_queued(const Labels *labels)
{
    return labels->mode == MODE_QUEUED;
}

static void replace_path(CallPath **place, CallPath *path)
{
    G_GNUC_UNUSED g_autoptr(CallPath) old = *place;
    *place = path ? call_path_ref(path) : NULL;
}

void timeline_init(Timeline *timeline, const TimelineContext *context, const Labels *labels,
                   Moment start)
{
    *timeline = (Timeline){
        .context = context,
        .labels = labels_hold(labels),
        .is_sampled = true,
        .start_ns = start.ns,
        .since = start,
        .weighed_ns = start.ns,
        .ran_ns = start.ns,
        .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting)),
        .account = {context->period_ns, .pool_ns = context->pool_ns},
    };
    g_array_set_clear_func(timeline->sightings, sighting_clear);
}

void timeline_clear(Timeline *timeline)
{
    g_array_unref(timeline->sightings);
    labels_release(&timeline->labels);
    replace_path(&timeline->path, NULL);
    replace_path(&timeline->running_path, NULL);
}

static Labels as_running(const Timeline *timeline, Labels labels, RunMode mode)
{
    labels.state = STATE_RUNNING;
    labels.mode = mode;
    labels.syscall = labels.wait = timeline->context->empty;
    labels.holder = labels.holder_stack = NULL;
    return labels;
}

static Sighting *add_sighting(Timeline *timeline, Sighting more)
{
    size_t count = timeline->sightings->len;
    Sighting *last = count ? sighting_at(timeline, count - 1) : NULL;
    if (last && last->path == more.path && last->provisional == more.provisional &&
        !last->woken_ns && labels_identical(&last->labels, &more.labels)) {
        last->stands_for_ns += more.stands_for_ns;
        return last;
    }
    labels_hold(&more.labels);
    if (more.path)
        call_path_ref(more.path);
    else
        timeline->awaiting_count++;
    g_array_append_val(timeline->sightings, more);
    return sighting_at(timeline, count);
}

static void advance_in(Timeline *timeline, int64_t end_ns, CallPath *path)
{
    if (end_ns > timeline->weighed_ns && !timeline->is_sampled)
        add_sighting(timeline, (Sighting){timeline->labels, path,
                                          .stands_for_ns = end_ns - timeline->weighed_ns,
                                          .provisional = timeline->is_provisional});
    timeline->weighed_ns = MAX(timeline->weighed_ns, end_ns);
}

void timeline_advance(Timeline *timeline, int64_t end_ns)
{
    advance_in(timeline, end_ns, timeline->path);
}

void timeline_skip(Timeline *timeline, int64_t end_ns)
{
    advance_in(timeline, end_ns, timeline->context->lost);
}

void timeline_set_labels(Timeline *timeline, const Labels *labels)
{
    Labels old = timeline->labels;
    timeline->is_provisional &= labels->state == STATE_RUNNING && !is_queued(labels);
    if (old.state != STATE_RUNNING)
        timeline->ran_ns = timeline->weighed_ns;
    timeline->labels = labels_hold(labels);
    labels_release(&old);
}

static void rename_in(Labels *labels, GRefString *name)
{
    g_ref_string_release((char *)labels->thread);
    labels->thread = g_ref_string_acquire(name);
}

void timeline_rename(Timeline *timeline, GRefString *name)
{
    rename_in(&timeline->labels, name);
    for (size_t i = 0; i < timeline->sightings->len; i++)
        rename_in(&sighting_at(timeline, i)->labels, name);
}

void timeline_replace_holder(Timeline *timeline, const char *old, const char *holder,
                             const char *stack)
{
    for (size_t i = 0; i <= timeline->sightings->len; i++) {
        Labels *labels = i ? &sighting_at(timeline, i - 1)->labels : &timeline->labels;
        if (labels->holder != old)
            continue;
        Labels before = *labels;
        labels->holder = holder;
        labels->holder_stack = stack;
        labels_hold(labels);
        labels_release(&before);
    }
}

static void supply_path(Timeline *timeline, CallPath *path, RunMode mode)
{
    for (size_t i = timeline->sightings->len; timeline->awaiting_count && i-- > 0;) {
        Sighting *sighting = sighting_at(timeline, i);
        if (sighting->path)
            continue;
        timeline->awaiting_count--;
        sighting->path = call_path_ref(path);
        sighting->provisional = timeline->is_provisional;
        if (sighting->labels.state == STATE_RUNNING)
            sighting->labels.mode = mode;
    }
}

void timeline_await_path(Timeline *timeline)
{
    supply_path(timeline, timeline->context->lost, MODE_UNKNOWN);
    replace_path(&timeline->path, NULL);
    timeline->is_sampled = timeline->is_provisional = false;
}

void timeline_await_samples(Timeline *timeline)
{
    timeline_await_path(timeline);
    replace_path(&timeline->path, timeline->running_path);
    timeline->is_sampled = true;
}

static void note_running_path(Timeline *timeline, CallPath *path, RunMode mode)
{
    replace_path(&timeline->running_path, path);
    timeline->running_mode = mode == MODE_QUEUED ? MODE_UNKNOWN : mode;
}

static void replace_provisional(Timeline *timeline, CallPath *path, RunMode mode)
{
    for (size_t i = timeline->sightings->len; i-- > 0;) {
        Sighting *sighting = sighting_at(timeline, i);
        if (sighting->provisional) {
            replace_path(&sighting->path, path);
            sighting->labels.mode = mode;
        } else if (sighting->labels.state == STATE_RUNNING && sighting->path &&
                   !is_queued(&sighting->labels)) {
            break;
        }
        sighting->provisional = false;
    }
}

void timeline_set_path(Timeline *timeline, CallPath *path, RunMode mode, bool provisional)
{
    const TimelineContext *context = timeline->context;
    bool running = timeline->labels.state == STATE_RUNNING;
    bool is_stack =
        path != context->lost && path != context->unsampled && path != context->starting;
    timeline->is_provisional = running && provisional;
    if (running && is_stack && !provisional && mode != MODE_QUEUED)
        replace_provisional(timeline, path, mode);
    supply_path(timeline, path, mode);
    replace_path(&timeline->path, path);
    if (!running)
        return;
    timeline->labels.mode = mode;
    if (timeline->running_path ? is_stack && !provisional && mode != MODE_QUEUED
                               : path != context->starting)
        note_running_path(timeline, path, mode);
}

void timeline_add_sample(Timeline *timeline, CallPath *path, RunMode mode, int64_t stands_for_ns,
                         bool provisional)
{
    cpu_account_note_sample(&timeline->account, stands_for_ns);
    /* From this age on, a thread that no sample has found gets one aimed at it. */
    bool is_sure_of_a_sample =
        timeline->weighed_ns - timeline->start_ns > 2 * timeline->context->period_ns;
    timeline->account.is_exact |= timeline->is_counted && (is_sure_of_a_sample || !stands_for_ns);
    if (!provisional && path != timeline->context->lost)
        replace_provisional(timeline, path, mode);
    if (stands_for_ns)
        add_sighting(timeline, (Sighting){as_running(timeline, timeline->labels, mode), path,
                                          stands_for_ns, .provisional = provisional});
    if (timeline->running_path && path == timeline->context->lost)
        return;
    note_running_path(timeline, path, mode);
    if (timeline->is_sampled)
        replace_path(&timeline->path, path);
}

void timeline_count(Timeline *timeline, const CpuTime *time, int64_t now_ns)
{
    cpu_account_count(&timeline->account, time);
    if (timeline->sightings->len && timeline->labels.state != STATE_RUNNING)
        sighting_at(timeline, timeline->sightings->len - 1)->wakeups++;
    timeline->ran_ns = now_ns;
    timeline->preempted_ns += time->preempted_ns;
    for (size_t i = timeline->sightings->len; time->woken_ns && i-- > 0;) {
        Sighting *sighting = sighting_at(timeline, i);
        if (sighting->labels.state != STATE_RUNNING || is_queued(&sighting->labels)) {
            sighting->woken_ns += time->woken_ns;
            return;
        }
    }
    timeline->preempted_ns += time->woken_ns;
}

void timeline_forget_program(Timeline *timeline)
{
    replace_path(&timeline->running_path, NULL);
    if (timeline->is_sampled)
        replace_path(&timeline->path, NULL);
}

static bool is_due(const Timeline *timeline, int64_t now_ns)
{
    return now_ns - timeline->since.ns >=
           MAX(STRETCH_NS, LEAST_STRETCH_PERIODS * timeline->context->period_ns);
}

/* Of one part of a TimeSplit. */
typedef struct {
    int64_t left_ns;
    double left_weight;
} Share;

static int64_t share_take(Share *share, double weight)
{
    int64_t taken_ns = weight <= 0 ? 0
                       : weight + 0.5 >= share->left_weight
                           ? share->left_ns
                           : (int64_t)((double)share->left_ns * weight / share->left_weight);
    share->left_ns -= taken_ns;
    share->left_weight -= weight;
    return taken_ns;
}

/* Hands out spans, one after the other, and deals the stretch's ticks among them. */
typedef struct {
    const Timeline *timeline;
    int64_t length_ns, ticks;
    Moment done;     /* since the stretch began */
    int64_t wakeups; /* for the next span */
} SpanWriter;

static void write_span(SpanWriter *writer, const Labels *labels, CallPath *path, int64_t wall_ns)
{
    if (!wall_ns)
        return;
    const Timeline *timeline = writer->timeline;
    Moment start = writer->done;
    writer->done.ns += wall_ns;
    writer->done.ticks = (int64_t)(0.5 + (double)writer->ticks * (double)writer->done.ns /
                                             (double)writer->length_ns);
    Span span = {labels,
                 path,
                 timeline->since.ns + start.ns,
                 wall_ns,
                 writer->done.ticks - start.ticks,
                 writer->wakeups};
    writer->wakeups = 0;
    const GPtrArray *sinks = timeline->context->sinks;
    for (size_t i = 0; i < sinks->len; i++) {
        const SpanSink *sink = sinks->pdata[i];
        sink->on_span(sink->context, &span);
    }
}

static void write_queued(SpanWriter *writer, const Sighting *sighting, int64_t wall_ns)
{
    const Timeline *timeline = writer->timeline;
    int64_t throttled_ns = (int64_t)(timeline->account.throttled_share * (double)wall_ns);
    Labels labels = as_running(timeline, sighting->labels, MODE_QUEUED);
    write_span(writer, &labels, sighting->path, wall_ns - throttled_ns);
    labels.mode = MODE_THROTTLED;
    write_span(writer, &labels, sighting->path, throttled_ns);
}

static int64_t *part_of(TimeSplit *split, const Labels *labels)
{
    return labels->state != STATE_RUNNING ? &split->blocked_ns
           : is_queued(labels)            ? &split->queued_ns
                                          : &split->on_cpu_ns;
}

static TimeSplit add_up_sightings(const Timeline *timeline)
{
    TimeSplit sum = {0};
    for (size_t i = 0; i < timeline->sightings->len; i++)
        *part_of(&sum, &sighting_at(timeline, i)->labels) +=
            sighting_at(timeline, i)->stands_for_ns;
    return sum;
}

/* A thread is preempted where it runs, so samples on a CPU divide that part of its queued time. */
static double queue_weight(const Sighting *sighting, double preempted_per_ns)
{
    double per_ns = is_queued(&sighting->labels)              ? 1
                    : sighting->labels.state == STATE_RUNNING ? preempted_per_ns
                                                              : 0;
    return per_ns * (double)sighting->stands_for_ns + (double)sighting->woken_ns;
}

static void write_spans(Timeline *timeline, TimeSplit split, int64_t ticks)
{
    TimeSplit sampled = add_up_sightings(timeline);
    double preempted_per_ns =
        sampled.on_cpu_ns ? (double)MAX(timeline->preempted_ns, 1) / (double)sampled.on_cpu_ns : 0;
    Share on_cpu = {split.on_cpu_ns, (double)sampled.on_cpu_ns}, queued = {split.queued_ns, 0};
    Share blocked = {split.blocked_ns, (double)sampled.blocked_ns};
    for (size_t i = 0; i < timeline->sightings->len; i++)
        queued.left_weight += queue_weight(sighting_at(timeline, i), preempted_per_ns);

    SpanWriter writer = {
        timeline, split.on_cpu_ns + split.queued_ns + split.blocked_ns, ticks, {0}, 0};
    for (size_t i = 0; i < timeline->sightings->len; i++) {
        const Sighting *sighting = sighting_at(timeline, i);
        const Labels *labels = &sighting->labels;
        writer.wakeups = sighting->wakeups;
        if (!is_queued(labels))
            write_span(&writer, labels, sighting->path,
                       share_take(labels->state == STATE_RUNNING ? &on_cpu : &blocked,
                                  (double)sighting->stands_for_ns));
        write_queued(&writer, sighting,
                     share_take(&queued, queue_weight(sighting, preempted_per_ns)));
    }
    /* What remains had no sighting at all. */
    if (timeline->sightings->len)
        write_queued(&writer, sighting_at(timeline, timeline->sightings->len - 1), queued.left_ns);
}

static int64_t queued_for_ns(const Timeline *timeline, int64_t now_ns)
{
    int64_t lag_ns = MAX(COUNT_LAG_NS, timeline->context->period_ns);
    return timeline->labels.state == STATE_RUNNING && timeline->is_counted
               ? now_ns - timeline->ran_ns - lag_ns
               : 0;
}

static void close_stretch(Timeline *timeline, Moment end, int how)
{
    const TimelineContext *context = timeline->context;
    supply_path(timeline, context->lost, MODE_UNKNOWN);
    Stretch stretch = {
        .length_ns = MAX(end.ns - timeline->since.ns, 0),
        .sampled = add_up_sightings(timeline),
        .queued_for_ns = queued_for_ns(timeline, end.ns),
        .has_running_stack = timeline->running_path || add_up_sightings(timeline).on_cpu_ns,
        .is_counted = timeline->is_counted,
        .end = how,
    };
    TimeSplit split = cpu_account_split(&timeline->account, &stretch);
    /* Running time with no sample of its own goes to the last one. */
    bool queued_anywhere = split.queued_ns && !stretch.sampled.queued_ns &&
                           (timeline->running_path || !stretch.sampled.blocked_ns);
    if (!stretch.sampled.on_cpu_ns && (split.on_cpu_ns || queued_anywhere))
        add_sighting(timeline,
                     (Sighting){as_running(timeline, timeline->labels, timeline->running_mode),
                                timeline->running_path ?: context->unsampled, .stands_for_ns = 1});
    int64_t length_ns = split.on_cpu_ns + split.queued_ns + split.blocked_ns;
    write_spans(timeline, split,
                length_ns == stretch.length_ns
                    ? end.ticks - timeline->since.ticks
                    : (length_ns + context->period_ns / 2) / context->period_ns);
    g_array_set_size(timeline->sightings, 0);
    timeline->preempted_ns = 0;
    timeline->since = end;
}

static bool awaits_stack(const Timeline *timeline)
{
    size_t count = timeline->sightings->len;
    if (count && sighting_at(timeline, count - 1)->provisional)
        return true;
    return !timeline->path && !(timeline->is_sampled && count);
}

void timeline_settle(Timeline *timeline, Moment end)
{
    timeline_advance(timeline, end.ns);
    int64_t length_ns = end.ns - timeline->since.ns;
    if (length_ns > 0 && (length_ns > LONGEST_AWAIT_NS || !awaits_stack(timeline)))
        close_stretch(timeline, end, STRETCH_GOES_ON);
}

void timeline_settle_if_due(Timeline *timeline, Moment end)
{
    if (is_due(timeline, end.ns))
        timeline_settle(timeline, end);
}

void timeline_finish(Timeline *timeline, Moment end, bool exited)
{
    timeline_advance(timeline, end.ns);
    close_stretch(timeline, end, exited ? STRETCH_ENDS_THREAD : STRETCH_ENDS_WATCH);
}
