#include "timeline/tracker.h"

#include "base/clock.h"
#include "capture/sampler.h"
#include "timeline/process_table.h"

/* Settling waits no longer than this for a stack. */
static const int64_t LONGEST_AWAIT_NS = 10 * NS_PER_S;

struct Tracker {
    Programs programs;
    ProcessTable table;
    CallPath *lost;
    GRefString *empty;
    WaitNamer *name_wait;
    void *namer_context;

    GPtrArray *sinks, *notes;
    int64_t period_ns;
    ClockEvent clock; /* the last one */
    bool ended;
};

Tracker *tracker_new(Symbolizer *symbolizer, int64_t period_ns, WaitNamer *name_wait,
                     void *namer_context)
{
    Tracker *tracker = g_new0(Tracker, 1);
    programs_init(&tracker->programs, symbolizer);
    process_table_init(&tracker->table);
    tracker->lost = call_path_from_marker(tracker->programs.paths, FRAME_LOST);
    tracker->empty = labels_intern("");
    tracker->name_wait = name_wait;
    tracker->namer_context = namer_context;
    tracker->sinks = g_ptr_array_new();
    tracker->notes = g_ptr_array_new_with_free_func(g_free);
    tracker->period_ns = period_ns;
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    process_table_clear(&tracker->table);
    g_ptr_array_unref(tracker->sinks);
    g_ptr_array_unref(tracker->notes);
    g_ref_string_release(tracker->empty);
    programs_clear(&tracker->programs);
    g_free(tracker);
}

void tracker_add_sink(Tracker *tracker, const SpanSink *sink)
{
    g_ptr_array_add(tracker->sinks, (void *)sink);
}

void tracker_remove_sink(Tracker *tracker, const SpanSink *sink)
{
    g_ptr_array_remove(tracker->sinks, (void *)sink);
}

static Moment now(const Tracker *tracker)
{
    return (Moment){tracker->clock.progress.watched_ns, tracker->clock.progress.ticks_taken};
}

/* Put off until the stack has come, since that tells a mutex from a condition variable. */
static void name_wait(Tracker *tracker, Thread *thread)
{
    if (thread->wait_is_named)
        return;
    thread->wait_is_named = true;
    g_autofree char *words = tracker->name_wait(tracker->namer_context, thread_view(thread));
    if (words) {
        g_autoptr(GRefString) wait = labels_intern(words);
        Labels labels = thread->timeline.labels;
        labels.wait = wait;
        timeline_set_labels(&thread->timeline, &labels);
    }
}

static void advance(Tracker *tracker, Thread *thread, Moment end)
{
    if (end.ticks > thread->timeline.since.ticks || end.ns > thread->timeline.since.ns)
        name_wait(tracker, thread);
    timeline_advance(&thread->timeline, end);
}

static Labels with_state(const Tracker *tracker, Labels labels, ThreadState state, int call)
{
    const char *name = arch_syscall_name(call);
    labels.state = state;
    labels.syscall = name ? name : tracker->empty;
    labels.wait = tracker->empty;
    return labels;
}

static void on_clock(Tracker *tracker, const ClockEvent *clock)
{
    tracker->clock = *clock;
    if (!clock->unwatched_ns)
        return;
    Moment gap_start = {now(tracker).ns - clock->unwatched_ns, now(tracker).ticks};
    g_autoptr(GPtrArray) threads = process_table_threads(&tracker->table);
    for (size_t i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        advance(tracker, thread, gap_start);
        timeline_insert(&thread->timeline, now(tracker), &thread->timeline.labels, tracker->lost);
    }
}

static void relabel(Tracker *tracker, Thread *thread, const char *name)
{
    advance(tracker, thread, now(tracker));
    Labels labels = thread->timeline.labels;
    labels.process = thread->process->name;
    labels.thread = name;
    timeline_set_labels(&thread->timeline, &labels);
}

static void on_thread(Tracker *tracker, Process *process, Thread *thread, const Event *event)
{
    g_autoptr(GRefString) name = labels_intern(event->name);
    if (event->tid == event->pid && name != process->name) {
        g_ref_string_release(process->name);
        process->name = g_ref_string_acquire(name);
        GHashTableIter each;
        g_hash_table_iter_init(&each, process->threads);
        for (Thread *sibling; g_hash_table_iter_next(&each, NULL, (void **)&sibling);)
            relabel(tracker, sibling, sibling->timeline.labels.thread);
    }
    if (thread) {
        relabel(tracker, thread, name);
        return;
    }
    thread = process_table_add_thread(&tracker->table, process, event->tid);
    Labels labels = {
        .pid = event->pid, .tid = event->tid, .process = process->name, .thread = name};
    labels = with_state(tracker, labels, STATE_RUNNING, NO_SYSCALL);
    timeline_init(&thread->timeline, tracker->sinks, &labels, now(tracker));
}

static void on_thread_exit(Tracker *tracker, Thread *thread, const Event *event)
{
    advance(tracker, thread, now(tracker));
    timeline_write_off(&thread->timeline, INT64_MAX, tracker->lost);
    for (size_t i = 0; i < tracker->sinks->len; i++) {
        const SpanSink *sink = tracker->sinks->pdata[i];
        if (sink->on_thread_exit)
            sink->on_thread_exit(sink->context, event->pid, event->tid);
    }
    process_table_remove_thread(&tracker->table, thread->process, event->tid);
}

static void on_state(Tracker *tracker, Thread *thread, const StateEvent *event)
{
    Timeline *timeline = &thread->timeline;
    timeline->cpu_wait_ns += event->cpu_wait_ns;
    advance(tracker, thread, now(tracker));
    if (!event->keeps_stack) {
        timeline_write_off(timeline, INT64_MAX, tracker->lost);
        timeline_set_path(timeline, NULL);
    }
    const SyscallStat *blocked = &event->blocked;
    Labels labels = with_state(tracker, timeline->labels, event->state, blocked->call.number);
    timeline_set_labels(timeline, &labels);
    g_free((char *)thread->view.descriptor);
    thread->view = (TrackedThread){
        .call = blocked->call,
        .sp = blocked->sp,
        .pc = blocked->pc,
        .descriptor = g_strdup(event->descriptor),
        .sched = event->sched,
        .cpu = event->cpu,
    };
    thread->wait_is_named = event->state == STATE_RUNNING;
}

static void on_stack(Tracker *tracker, Thread *thread, const StackEvent *event)
{
    g_autoptr(CallPath) path = program_path(&tracker->programs, &thread->process->program, event);
    timeline_set_path(&thread->timeline, path);
    name_wait(tracker, thread);
}

/* The time comes out of the wait that the thread was taken to be in all along. */
static void on_unseen_run(Tracker *tracker, Thread *thread, const UnseenRun *unseen)
{
    Timeline *timeline = &thread->timeline;
    Moment ran = {now(tracker).ns - unseen->run_ns, now(tracker).ticks};
    advance(tracker, thread, (Moment){ran.ns - unseen->queued_ns, ran.ticks});
    Labels labels = with_state(tracker, timeline->labels, STATE_RUNNING, NO_SYSCALL);
    timeline_insert(timeline, ran, &labels, timeline->path);
    timeline_insert(timeline, now(tracker), &labels, tracker->lost);
}

static void on_event(Tracker *tracker, const Event *event)
{
    Process *process = process_table_find_process(&tracker->table, event->pid);
    Thread *thread = process_table_find_thread(process, event->tid);
    switch (event->kind) {
    case EVENT_CLOCK:
    case EVENT_END:
        on_clock(tracker, &event->clock);
        tracker->ended = event->kind == EVENT_END;
        break;
    case EVENT_PROCESS:
        process_table_add_process(&tracker->table, event->pid, event->name);
        break;
    case EVENT_PROCESS_EXIT:
        program_note_exit(&tracker->programs, &process->program);
        process_table_remove_process(&tracker->table, event->pid);
        break;
    case EVENT_MAPS:
        program_set_maps(&tracker->programs, &process->program, event->code.image, event->code.maps,
                         event->code.plan);
        break;
    case EVENT_THREAD:
        on_thread(tracker, process, thread, event);
        break;
    case EVENT_THREAD_EXIT:
        on_thread_exit(tracker, thread, event);
        break;
    case EVENT_STATE:
        on_state(tracker, thread, &event->state);
        break;
    case EVENT_STACK:
        on_stack(tracker, thread, &event->stack);
        break;
    case EVENT_UNSEEN_RUN:
        on_unseen_run(tracker, thread, &event->unseen);
        break;
    case EVENT_NOTE:
        g_ptr_array_add(tracker->notes, g_strdup(event->note));
        break;
    }
}

bool tracker_follow(Tracker *tracker, Sampler *sampler)
{
    /* A sampler that outruns us must not keep the event loop from its signals. */
    int64_t caught_up_ns = clock_now_ns();
    for (const Event *event; (event = sampler_next_event(sampler));) {
        on_event(tracker, event);
        if (event->kind == EVENT_CLOCK && event->clock.monotonic_ns > caught_up_ns + 50 * NS_PER_MS)
            break;
    }
    return !tracker->ended;
}

static void settle(Tracker *tracker, int64_t write_off_before_ns)
{
    g_autoptr(GPtrArray) threads = process_table_threads(&tracker->table);
    for (size_t i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        advance(tracker, thread, now(tracker));
        timeline_write_off(&thread->timeline, write_off_before_ns, tracker->lost);
    }
}

void tracker_settle(Tracker *tracker)
{
    settle(tracker, now(tracker).ns - LONGEST_AWAIT_NS);
}

void tracker_finish(Tracker *tracker, int64_t watched_ns)
{
    /* A sampler that is stuck has sent no closing time. */
    if (tracker->clock.monotonic_ns) {
        ClockEvent clock = {tracker->clock.progress, 0, 0};
        clock.unwatched_ns = MAX(watched_ns - now(tracker).ns, 0);
        clock.progress.watched_ns += clock.unwatched_ns;
        clock.progress.ticks_due += clock.unwatched_ns / tracker->period_ns;
        clock.progress.ticks_late += clock.unwatched_ns / tracker->period_ns;
        on_clock(tracker, &clock);
        g_ptr_array_add(tracker->notes,
                        g_strdup("Reading the target blocked, as it does when the lock on its "
                                 "memory is stuck. From then on, each thread keeps its last state "
                                 "and its stack is [lost]."));
    }
    settle(tracker, INT64_MAX);
}

GPtrArray *tracker_threads(const Tracker *tracker)
{
    return process_table_views(&tracker->table);
}

size_t tracker_thread_count(const Tracker *tracker)
{
    return tracker->table.thread_count;
}

RecordingFacts tracker_facts(const Tracker *tracker)
{
    const Progress *progress = &tracker->clock.progress;
    return (RecordingFacts){
        .duration_ns = progress->watched_ns,
        .period_ns = tracker->period_ns,
        .ticks_due = progress->ticks_due,
        .ticks_taken = progress->ticks_taken,
        .ticks_late = progress->ticks_late,
        .calls_cut = progress->calls_cut,
    };
}

GPtrArray *tracker_notes(const Tracker *tracker)
{
    return tracker->notes;
}

const CodeRange *tracker_main_program(const Tracker *tracker)
{
    return tracker->programs.main_program.module ? &tracker->programs.main_program : NULL;
}

CallPath *tracker_marker(Tracker *tracker, const char *marker)
{
    return call_path_from_marker(tracker->programs.paths, marker);
}
