#include "profile/tracker.h"

#include "base/clock.h"
#include "profile/timeline.h"
#include "sampler/sampler.h"

/* Settling waits no longer than this for a stack. */
static const int64_t LONGEST_AWAIT_NS = 10 * NS_PER_S;

typedef struct {
    GRefString *name;
    AddressSpace *space;
    JitMap *jit;
    GHashTable *threads; /* by id; owns them */
} Process;

typedef struct {
    TrackedThread view; /* its labels, path and space are filled in by view_of */
    Process *process;
    Timeline timeline;
    bool wait_is_named;
} Thread;

struct Tracker {
    ModuleStore *store;
    Unwinder *unwinder;
    PathTable *paths;
    CallPath *lost;
    GRefString *empty;
    WaitNamer *name_wait;
    void *namer_context;

    GHashTable *processes; /* by id; owns them */
    size_t thread_count;
    GPtrArray *sinks, *notes;
    CodeRange main_program;
    int64_t period_ns;
    ClockEvent clock; /* the last one */
    bool ended;
    Walk walk;
};

static void thread_free(void *data)
{
    Thread *thread = data;
    timeline_clear(&thread->timeline);
    g_free((char *)thread->view.descriptor);
    g_free(thread);
}

static void process_free(void *data)
{
    Process *process = data;
    g_hash_table_unref(process->threads);
    g_ref_string_release(process->name);
    g_clear_pointer(&process->space, address_space_free);
    g_clear_pointer(&process->jit, jit_map_unref);
    g_free(process);
}

Tracker *tracker_new(Symbolizer *symbolizer, int64_t period_ns, WaitNamer *name_wait,
                     void *namer_context)
{
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->store = module_store_new();
    tracker->unwinder = unwinder_new();
    tracker->paths = path_table_new(symbolizer);
    tracker->lost = call_path_from_marker(tracker->paths, FRAME_LOST);
    tracker->empty = labels_intern("");
    tracker->name_wait = name_wait;
    tracker->namer_context = namer_context;
    tracker->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    tracker->sinks = g_ptr_array_new();
    tracker->notes = g_ptr_array_new_with_free_func(g_free);
    tracker->period_ns = period_ns;
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    g_hash_table_unref(tracker->processes);
    g_ptr_array_unref(tracker->sinks);
    g_ptr_array_unref(tracker->notes);
    g_clear_pointer(&tracker->main_program.module, module_unref);
    g_ref_string_release(tracker->empty);
    path_table_free(tracker->paths);
    unwinder_free(tracker->unwinder);
    module_store_free(tracker->store);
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

static GPtrArray *all_threads(const Tracker *tracker)
{
    GPtrArray *threads = g_ptr_array_sized_new(tracker->thread_count);
    GHashTableIter each_process, each_thread;
    g_hash_table_iter_init(&each_process, tracker->processes);
    for (Process *process; g_hash_table_iter_next(&each_process, NULL, (void **)&process);) {
        g_hash_table_iter_init(&each_thread, process->threads);
        for (void *thread; g_hash_table_iter_next(&each_thread, NULL, &thread);)
            g_ptr_array_add(threads, thread);
    }
    return threads;
}

static const TrackedThread *view_of(Thread *thread)
{
    thread->view.labels = thread->timeline.labels;
    thread->view.path = thread->timeline.path;
    thread->view.space = thread->process->space;
    return &thread->view;
}

/* Put off until the stack has come, since that tells a mutex from a condition variable. */
static void name_wait(Tracker *tracker, Thread *thread)
{
    if (thread->wait_is_named)
        return;
    thread->wait_is_named = true;
    g_autofree char *words = tracker->name_wait(tracker->namer_context, view_of(thread));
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
    g_autoptr(GPtrArray) threads = all_threads(tracker);
    for (size_t i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        advance(tracker, thread, gap_start);
        timeline_insert(&thread->timeline, now(tracker), &thread->timeline.labels, tracker->lost);
    }
}

static void on_process(Tracker *tracker, const Event *event)
{
    Process *process = g_new0(Process, 1);
    process->name = labels_intern(event->name);
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    g_hash_table_insert(tracker->processes, GINT_TO_POINTER(event->pid), process);
}

static void on_maps(Tracker *tracker, Process *process, const Event *event)
{
    Image *image = event->code.image;
    AddressSpace *old = process->space;
    if (!old || address_space_image(old) != image) {
        g_clear_pointer(&process->jit, jit_map_unref);
        process->jit = jit_map_new(image);
    }
    process->space = address_space_new(tracker->store, image, event->code.maps);
    g_clear_pointer(&old, address_space_free);

    if (tracker->main_program.module)
        return;
    const CodeRange *program = address_space_find_code(process->space, image->code_start);
    if (program && program->module) {
        tracker->main_program = *program;
        module_ref(program->module);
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
    thread = g_new(Thread, 1);
    *thread = (Thread){
        .view = {.call.number = NO_SYSCALL, .descriptor = g_strdup("")},
        .process = process,
        .wait_is_named = true,
    };
    Labels labels = {
        .pid = event->pid, .tid = event->tid, .process = process->name, .thread = name};
    labels = with_state(tracker, labels, STATE_RUNNING, NO_SYSCALL);
    timeline_init(&thread->timeline, tracker->sinks, &labels, now(tracker));
    g_hash_table_insert(process->threads, GINT_TO_POINTER(event->tid), thread);
    tracker->thread_count++;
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
    g_hash_table_remove(thread->process->threads, GINT_TO_POINTER(event->tid));
    tracker->thread_count--;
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

static CallPath *path_of(Tracker *tracker, Sampler *sampler, Process *process,
                         const StackEvent *event)
{
    const Walk *walk = &tracker->walk;
    switch (event->form) {
    case STACK_COPIED:
        unwind_snapshot(tracker->unwinder, process->space, &event->snapshot, &tracker->walk);
        if (walk->end == WALK_OUT_OF_COPY)
            sampler_widen_window(sampler);
        break;
    case STACK_WALKED:
        walk = event->walk;
        break;
    case STACK_NOT_STOPPED:
        return call_path_from_marker(tracker->paths, FRAME_RUNNING);
    case STACK_EXITING:
        return call_path_from_marker(tracker->paths, FRAME_EXITING);
    case STACK_LOST:
        return call_path_ref(tracker->lost);
    }
    g_auto(GStrv) kernel =
        *event->kernel_stack ? proc_parse_kernel_stack(event->kernel_stack) : NULL;
    return call_path_from_walk(tracker->paths, process->space, process->jit, walk, kernel);
}

static void on_stack(Tracker *tracker, Sampler *sampler, Thread *thread, const StackEvent *event)
{
    g_autoptr(CallPath) path = path_of(tracker, sampler, thread->process, event);
    timeline_set_path(&thread->timeline, path);
    name_wait(tracker, thread);
}

/* The time comes out of the wait that the thread was taken to be in all along. */
static void on_unseen_run(Tracker *tracker, Thread *thread, int64_t run_ns)
{
    advance(tracker, thread, (Moment){now(tracker).ns - run_ns, now(tracker).ticks});
    Labels labels = with_state(tracker, thread->timeline.labels, STATE_RUNNING, NO_SYSCALL);
    timeline_insert(&thread->timeline, now(tracker), &labels, tracker->lost);
}

static void on_event(Tracker *tracker, Sampler *sampler, const Event *event)
{
    Process *process = g_hash_table_lookup(tracker->processes, GINT_TO_POINTER(event->pid));
    Thread *thread =
        process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(event->tid)) : NULL;
    switch (event->kind) {
    case EVENT_CLOCK:
    case EVENT_END:
        on_clock(tracker, &event->clock);
        tracker->ended = event->kind == EVENT_END;
        break;
    case EVENT_PROCESS:
        on_process(tracker, event);
        break;
    case EVENT_PROCESS_EXIT:
        g_hash_table_remove(tracker->processes, GINT_TO_POINTER(event->pid));
        break;
    case EVENT_MAPS:
        on_maps(tracker, process, event);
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
        on_stack(tracker, sampler, thread, &event->stack);
        break;
    case EVENT_UNSEEN_RUN:
        on_unseen_run(tracker, thread, event->unseen_run_ns);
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
        on_event(tracker, sampler, event);
        if (event->kind == EVENT_CLOCK && event->clock.monotonic_ns > caught_up_ns + 50 * NS_PER_MS)
            break;
    }
    return !tracker->ended;
}

static void settle(Tracker *tracker, int64_t write_off_before_ns)
{
    g_autoptr(GPtrArray) threads = all_threads(tracker);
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

static int compare_threads(const void *first, const void *second)
{
    const Labels *a = &(*(const TrackedThread **)first)->labels;
    const Labels *b = &(*(const TrackedThread **)second)->labels;
    return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

GPtrArray *tracker_threads(const Tracker *tracker)
{
    GPtrArray *threads = all_threads(tracker);
    for (size_t i = 0; i < threads->len; i++)
        threads->pdata[i] = (void *)view_of(threads->pdata[i]);
    g_ptr_array_sort(threads, compare_threads);
    return threads;
}

size_t tracker_thread_count(const Tracker *tracker)
{
    return tracker->thread_count;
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
    return tracker->main_program.module ? &tracker->main_program : NULL;
}

CallPath *tracker_marker(Tracker *tracker, const char *marker)
{
    return call_path_from_marker(tracker->paths, marker);
}
