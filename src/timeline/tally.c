#include "timeline/tally.h"

#include "base/clock.h"
#include "timeline/history.h"
#include "timeline/lifetimes.h"
#include "timeline/naming.h"
#include "timeline/stalls.h"
#include "timeline/totals.h"

static const TotalsLimits LIMITS = {.fold_step = 20000, .most_rows = 240000};

struct Tally {
    Tracker *tracker;
    const Filter *filter;
    SpanSink sink, kept; /* before the stall finder, and after it */
    SpanSink goroutines;
    StallFinder *stalls;
    Totals *totals;
    Lifetimes *lifetimes;
    History *history; /* NULL unless it was asked for */
    int64_t watched_ns, kept_ns;
    RecordingFacts at_start;
    int64_t cpu_wait_ns;
};

static void on_kept_span(void *context, const Span *span)
{
    Tally *tally = context;
    if (!filter_accepts(tally->filter, span->labels))
        return;
    tally->kept_ns += span->wall_ns;
    if (labels_wait_for_cpu(span->labels))
        tally->cpu_wait_ns += span->wall_ns;
    totals_add(tally->totals, &(Row){span->path, *span->labels, span->ticks, span->wall_ns});
    if (tally->history)
        history_add(tally->history, span);
}

static void on_kept_exit(void *tally, G_GNUC_UNUSED pid_t pid, pid_t tid)
{
    totals_note_exit(((Tally *)tally)->totals, tid);
}

static void on_span(void *context, const Span *span)
{
    Tally *tally = context;
    const SpanSink *stalls = stall_finder_sink(tally->stalls);
    tally->watched_ns += span->wall_ns;
    lifetimes_add(tally->lifetimes, span);
    stalls->on_span(stalls->context, span);
}

static void on_thread_exit(void *context, pid_t pid, pid_t tid)
{
    Tally *tally = context;
    const SpanSink *stalls = stall_finder_sink(tally->stalls);
    lifetimes_note_exit(tally->lifetimes, pid, tid);
    stalls->on_thread_exit(stalls->context, pid, tid);
}

static void on_goroutines(void *context, const Span *span)
{
    Tally *tally = context;
    if (filter_accepts(tally->filter, span->labels))
        totals_add(tally->totals, &(Row){span->path, *span->labels, span->ticks, span->wall_ns});
}

Tally *tally_new(Tracker *tracker, const Filter *filter)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){tracker, filter, .sink = {on_span, on_thread_exit, tally},
                     .kept = {on_kept_span, on_kept_exit, tally}};
    tally->stalls = stall_finder_new(tracker, filter, &tally->kept);
    tally_reset(tally);
    tracker_add_sink(tracker, &tally->sink);
    tally->goroutines = (SpanSink){on_goroutines, NULL, tally};
    g_ptr_array_add(tracker_goroutine_sinks(tracker), &tally->goroutines);
    return tally;
}

void tally_free(Tally *tally)
{
    tracker_remove_sink(tally->tracker, &tally->sink);
    g_ptr_array_remove(tracker_goroutine_sinks(tally->tracker), &tally->goroutines);
    stall_finder_free(tally->stalls);
    totals_free(tally->totals);
    lifetimes_free(tally->lifetimes);
    g_clear_pointer(&tally->history, history_free);
    g_free(tally);
}

void tally_keep_history(Tally *tally)
{
    g_clear_pointer(&tally->history, history_free);
    tally->history = history_new(HISTORY_LIMITS, tally->at_start.duration_ns);
}

void tally_reset(Tally *tally)
{
    tracker_settle(tally->tracker);
    g_autoptr(CallPath) overflow = tracker_marker(tally->tracker, FRAME_OVERFLOW);
    g_clear_pointer(&tally->totals, totals_free);
    tally->totals = totals_new(LIMITS, overflow);
    tally->cpu_wait_ns = 0;
    tally->at_start = tracker_facts(tally->tracker);
    tally->at_start.start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    tally->watched_ns = tally->kept_ns = 0;
    stall_finder_reset(tally->stalls);
    g_clear_pointer(&tally->lifetimes, lifetimes_free);
    tally->lifetimes = lifetimes_new(tally->at_start.duration_ns);
    if (tally->history)
        tally_keep_history(tally);
}

static RecordingFacts facts_so_far(const Tally *tally)
{
    const RecordingFacts *start = &tally->at_start;
    RecordingFacts facts = tracker_facts(tally->tracker);
    facts.start_unix_ns = start->start_unix_ns;
    facts.duration_ns -= start->duration_ns;
    facts.ticks_due -= start->ticks_due;
    facts.ticks_taken -= start->ticks_taken;
    facts.ticks_late -= start->ticks_late;
    facts.calls_cut -= start->calls_cut;
    facts.cpu_wait_ns = tally->cpu_wait_ns;
    facts.left_out_ns = MAX(tally->watched_ns - tally->kept_ns, 0);
    return facts;
}

bool tally_is_empty(const Tally *tally)
{
    return !facts_so_far(tally).duration_ns;
}

Profile *tally_profile(Tally *tally)
{
    tracker_settle(tally->tracker);
    Profile *profile = profile_new();
    profile->facts = facts_so_far(tally);
    profile->method = profile_string(profile, tracker_method(tally->tracker));
    GPtrArray *notes = tracker_notes(tally->tracker);
    for (size_t i = 0; i < notes->len; i++)
        profile_add_note(profile, notes->pdata[i]);
    if (totals_has_folded(tally->totals))
        profile_add_note(profile, "To bound memory, threads that exited were merged by name and "
                                  "lost their ids. Shorter profiles, as with --every, keep them.");

    g_autoptr(Naming) naming = naming_new(profile, tracker_main_program(tally->tracker));
    g_autoptr(GPtrArray) rows = totals_rows(tally->totals);
    for (size_t i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        profile_add(profile, naming_stack(naming, row->path), &row->labels, row->ticks,
                    row->wall_ns);
    }
    g_autofree char *options = filter_describe(tally->filter);
    profile_add_filter(profile, options);
    stall_finder_fill(tally->stalls, profile, naming, tally->at_start.duration_ns);
    lifetimes_fill(tally->lifetimes, profile);
    if (tally->history)
        history_fill(tally->history, profile, naming);
    return profile;
}
