#include "timeline/tracker.h"

#include "base/clock.h"
#include "timeline/holders.h"
#include "timeline/parked_goroutines.h"

struct Tracker {
    Programs programs;
    ProcessTable table;
    Holders *holders;
    TimelineContext context;
    int64_t pool_ns;
    ParkedGoroutines goroutines;
    WaitNamer *name_wait;
    void *namer_context;

    char *method;
    ClockEvent clock;  /* the last one */
    Progress complete; /* at the last tick of which all events have come */
};

Tracker *tracker_new(Symbolizer *symbolizer, int64_t period_ns, WaitNamer *name_wait,
                     void *namer_context)
{
    Tracker *tracker = g_new0(Tracker, 1);
    programs_init(&tracker->programs, symbolizer);
    process_table_init(&tracker->table);
    tracker->goroutines.sinks = g_ptr_array_new();
    tracker->holders = holders_new(&tracker->table);
    tracker->context = (TimelineContext){
        .sinks = g_ptr_array_new(),
        .period_ns = period_ns,
        .pool_ns = &tracker->pool_ns,
        .lost = tracker_marker(tracker, FRAME_LOST),
        .unsampled = tracker_marker(tracker, FRAME_RUNNING),
        .starting = tracker_marker(tracker, FRAME_STARTING),
        .empty = labels_intern(""),
    };
    tracker->name_wait = name_wait;
    tracker->namer_context = namer_context;
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    holders_free(tracker->holders);
    process_table_clear(&tracker->table);
    g_ptr_array_unref(tracker->context.sinks);
    g_ptr_array_unref(tracker->goroutines.sinks);
    g_free(tracker->method);
    g_ref_string_release(tracker->context.empty);
    programs_clear(&tracker->programs);
    g_free(tracker);
}

void tracker_ignore_runtimes(Tracker *tracker)
{
    tracker->programs.no_runtimes = true;
}

void tracker_add_sink(Tracker *tracker, const SpanSink *sink)
{
    g_ptr_array_add(tracker->context.sinks, (void *)sink);
}

void tracker_remove_sink(Tracker *tracker, const SpanSink *sink)
{
    g_ptr_array_remove(tracker->context.sinks, (void *)sink);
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

static void advance(Tracker *tracker, Thread *thread, int64_t end_ns)
{
    if (end_ns > thread->timeline.weighed_ns)
        name_wait(tracker, thread);
    timeline_advance(&thread->timeline, end_ns);
}

static Labels with_state(const Tracker *tracker, Labels labels, ThreadState state, int call)
{
    const char *name = arch_syscall_name(call);
    labels.state = state;
    labels.syscall = name ? name : tracker->context.empty;
    labels.wait = tracker->context.empty;
    labels.mode = MODE_UNKNOWN;
    labels.holder = labels.holder_stack = NULL;
    return labels;
}

static void advance_to_gap(Tracker *tracker, Thread *thread)
{
    advance(tracker, thread, now(tracker).ns - tracker->clock.unwatched_ns);
}

/* No tick has seen what the thread did in the gap before this one. */
static void skip_gap(Tracker *tracker, Thread *thread)
{
    advance_to_gap(tracker, thread);
    timeline_skip(&thread->timeline, now(tracker).ns);
}

static void relabel(Thread *thread, const char *name)
{
    Labels labels = thread->timeline.labels;
    labels.process = thread->process->name;
    labels.thread = name;
    timeline_set_labels(&thread->timeline, &labels);
}

static void rename_process(Tracker *tracker, Process *process, const char *name)
{
    g_ref_string_release(process->name);
    process->name = labels_intern(name);
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (Thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
        advance_to_gap(tracker, thread);
        relabel(thread, thread->timeline.labels.thread);
    }
}

static void on_thread(Tracker *tracker, Process *process, Thread *thread, const Event *event)
{
    g_autoptr(GRefString) name = labels_intern(event->name);
    if (thread) {
        advance_to_gap(tracker, thread);
        g_ref_string_release(thread->kernel_name);
        thread->kernel_name = g_ref_string_acquire(name);
        if (!thread->has_runtime_name)
            relabel(thread, name);
        return;
    }
    thread = process_table_add_thread(&tracker->table, process, event->tid);
    thread->kernel_name = g_ref_string_acquire(name);
    Labels labels = {
        .pid = event->pid, .tid = event->tid, .process = process->name, .thread = name};
    labels = with_state(tracker, labels, STATE_RUNNING, NO_SYSCALL);
    timeline_init(&thread->timeline, &tracker->context, &labels, now(tracker));
}

static void on_exec(Tracker *tracker, Thread *leader)
{
    advance_to_gap(tracker, leader);
    timeline_forget_program(&leader->timeline);
    leader->has_runtime_name = false;
    relabel(leader, leader->kernel_name);
}

/* For a thread of which nothing more will be heard. */
static void write_off_gap(Tracker *tracker, Thread *thread)
{
    advance_to_gap(tracker, thread);
    if (thread->timeline.is_sampled)
        timeline_await_path(&thread->timeline);
    skip_gap(tracker, thread);
}

static void on_thread_exit(Tracker *tracker, Thread *thread, const Event *event)
{
    if (tracker->clock.unwatched_ns)
        write_off_gap(tracker, thread);
    advance(tracker, thread, now(tracker).ns);
    timeline_finish(&thread->timeline, now(tracker), true);
    holders_forget_thread(tracker->holders, thread);
    runtime_forget_thread(thread->process->program.runtime, event->tid);
    for (size_t i = 0; i < tracker->context.sinks->len; i++) {
        const SpanSink *sink = tracker->context.sinks->pdata[i];
        if (sink->on_thread_exit)
            sink->on_thread_exit(sink->context, event->pid, event->tid);
    }
    process_table_remove_thread(&tracker->table, thread->process, event->tid);
}

static void on_state(Tracker *tracker, Thread *thread, const StateEvent *event)
{
    Timeline *timeline = &thread->timeline;
    advance(tracker, thread, now(tracker).ns);
    timeline->is_counted = event->sched.times_run;
    if (!event->keeps_stack || event->state == STATE_RUNNING)
        holders_set_awaited(tracker->holders, thread, 0);
    if (event->is_sampled)
        timeline_await_samples(timeline);
    else if (!event->keeps_stack)
        timeline_await_path(timeline);
    const SyscallStat *blocked = &event->blocked;
    Labels labels = with_state(tracker, timeline->labels, event->state, blocked->call.number);
    labels.mode = event->mode;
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

static CallPath *read_stack(Tracker *tracker, Thread *thread, const Event *event)
{
    Program *program = &thread->process->program;
    CallPath *path = program_path(&tracker->programs, program, event->tid, &event->stack);
    holders_take_stack(tracker->holders, thread, path);
    const char *name = runtime_thread_name(program->runtime, event->tid, thread->kernel_name);
    thread->has_runtime_name = name;
    if (name && strcmp(name, thread->timeline.labels.thread) != 0) {
        g_autoptr(GRefString) interned = labels_intern(name);
        timeline_rename(&thread->timeline, interned);
    }
    return path;
}

static void on_stack(Tracker *tracker, Thread *thread, const Event *event)
{
    g_autoptr(CallPath) path = read_stack(tracker, thread, event);
    timeline_set_path(&thread->timeline, path, event->stack.mode,
                      event->stack.finality == PROVISIONAL);
    holders_set_awaited(tracker->holders, thread, event->stack.lock);
    name_wait(tracker, thread);
    timeline_settle_if_due(&thread->timeline, now(tracker));
}

static void on_sample(Tracker *tracker, Thread *thread, const Event *event)
{
    const StackEvent *sample = &event->stack;
    advance_to_gap(tracker, thread);
    g_autoptr(CallPath) path = read_stack(tracker, thread, event);
    bool provisional =
        sample->finality == PROVISIONAL ||
        (sample->finality == FINAL_IF_ON_ONE_STACK && tracker->programs.walk.link.pc) ||
        (sample->finality == FINAL_IF_WHOLE && tracker->programs.walk.end != WALK_WHOLE);
    timeline_add_sample(&thread->timeline, path, sample->mode, sample->stands_for_ns, provisional);
    if (!thread->timeline.is_counted)
        timeline_settle_if_due(&thread->timeline, now(tracker));
}

static void on_cpu_time(Tracker *tracker, Thread *thread, const CpuTime *time)
{
    Timeline *timeline = &thread->timeline;
    /* One that has hardly got to run in a gap is much where it was. */
    if (tracker->clock.unwatched_ns && (timeline->labels.state != STATE_RUNNING ||
                                        time->on_cpu_ns > tracker->clock.unwatched_ns / 20))
        skip_gap(tracker, thread);
    advance(tracker, thread, now(tracker).ns);
    timeline_count(timeline, time, now(tracker).ns);
    timeline_settle_if_due(timeline, now(tracker));
}

void tracker_take(Tracker *tracker, const Event *event)
{
    Process *process = process_table_find_process(&tracker->table, event->pid);
    Thread *thread = process_table_find_thread(process, event->tid);
    switch (event->kind) {
    case EVENT_CLOCK:
    case EVENT_END:
        tracker->clock = event->clock;
        if (!event->clock.monotonic_ns)
            tracker->complete = event->clock.progress;
        break;
    case EVENT_TICK_END:
        tracker->complete = tracker->clock.progress;
        break;
    case EVENT_PROCESS:
        if (process)
            rename_process(tracker, process, event->name);
        else
            process_table_add_process(&tracker->table, event->pid, event->name);
        break;
    case EVENT_PROCESS_EXIT:
        program_note_end(&tracker->programs, &process->program);
        process_table_remove_process(&tracker->table, event->pid);
        break;
    case EVENT_MAPS:
        program_set_maps(&tracker->programs, &process->program, event->code.image, event->code.maps,
                         event->code.plan);
        break;
    case EVENT_EXEC:
        program_note_end(&tracker->programs, &process->program);
        if (thread)
            on_exec(tracker, thread);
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
        on_stack(tracker, thread, event);
        break;
    case EVENT_SAMPLE:
        on_sample(tracker, thread, event);
        break;
    case EVENT_HOLDER:
        holders_follow(tracker->holders, event->pid, &event->holder, now(tracker));
        break;
    case EVENT_CPU_TIME:
        on_cpu_time(tracker, thread, &event->cpu_time);
        break;
    case EVENT_METHOD:
        g_free(tracker->method);
        tracker->method = g_strdup(event->note);
        break;
    case EVENT_NOTE:
        g_ptr_array_add(tracker->programs.notes, g_strdup(event->note));
        break;
    }
}

void tracker_offer_goroutines(Tracker *tracker, bool are_wanted)
{
    tracker->goroutines.is_offered = true;
    tracker->goroutines.is_wanted = are_wanted;
}

GPtrArray *tracker_goroutine_sinks(Tracker *tracker)
{
    return tracker->goroutines.sinks;
}

void tracker_sample_goroutines(Tracker *tracker, bool at_once)
{
    parked_goroutines_sample(&tracker->goroutines, &tracker->programs, &tracker->table,
                             tracker->complete.watched_ns, at_once);
}

void tracker_release_files(Tracker *tracker)
{
    programs_release_unmapped(&tracker->programs);
}

static Moment complete(const Tracker *tracker)
{
    return (Moment){tracker->complete.watched_ns, tracker->complete.ticks_taken};
}

void tracker_settle(Tracker *tracker)
{
    g_autoptr(GPtrArray) threads = process_table_threads(&tracker->table);
    for (size_t i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        advance(tracker, thread, complete(tracker).ns);
        timeline_settle(&thread->timeline, complete(tracker));
    }
}

/* A sampler that is stuck has sent no closing time. */
static void make_up_closing_time(Tracker *tracker, int64_t watched_ns)
{
    ClockEvent *clock = &tracker->clock;
    clock->unwatched_ns = MAX(watched_ns - now(tracker).ns, 0);
    clock->progress.watched_ns += clock->unwatched_ns;
    clock->progress.ticks_due += clock->unwatched_ns / tracker->context.period_ns;
    clock->progress.ticks_late += clock->unwatched_ns / tracker->context.period_ns;
    tracker->complete = clock->progress;
    g_ptr_array_add(tracker->programs.notes,
                    g_strdup("A read of /proc never returned. From then on, each thread keeps its "
                             "last state and its stack is [lost]."));
}

void tracker_finish(Tracker *tracker, int64_t watched_ns)
{
    bool is_stuck = tracker->clock.monotonic_ns;
    if (is_stuck)
        make_up_closing_time(tracker, watched_ns);
    g_autoptr(GPtrArray) threads = process_table_threads(&tracker->table);
    for (size_t i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        if (is_stuck)
            write_off_gap(tracker, thread);
        advance(tracker, thread, now(tracker).ns);
        timeline_finish(&thread->timeline, now(tracker), false);
    }
    /* A process may have written its map at an exit that no tick has seen. */
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracker->table.processes);
    for (Process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);)
        if (process->program.jit)
            jit_map_expire(process->program.jit);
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
    const Progress *progress = &tracker->complete;
    return (RecordingFacts){
        .duration_ns = progress->watched_ns,
        .period_ns = tracker->context.period_ns,
        .ticks_due = progress->ticks_due,
        .ticks_taken = progress->ticks_taken,
        .ticks_late = progress->ticks_late,
        .calls_cut = progress->calls_cut,
    };
}

const char *tracker_method(const Tracker *tracker)
{
    return tracker->method ? tracker->method : "";
}

GPtrArray *tracker_notes(const Tracker *tracker)
{
    return tracker->programs.notes;
}

const CodeRange *tracker_main_program(const Tracker *tracker)
{
    return tracker->programs.main_program.module ? &tracker->programs.main_program : NULL;
}

PathTable *tracker_paths(const Tracker *tracker)
{
    return tracker->programs.paths;
}

CallPath *tracker_marker(Tracker *tracker, const char *marker)
{
    return call_path_from_marker(tracker->programs.paths, marker);
}
