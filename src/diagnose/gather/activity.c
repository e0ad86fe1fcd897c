#include "diagnose/gather/activity.h"

#include "base/clock.h"
#include "diagnose/stack_clues.h"
#include "isolate/last_run.h"
#include "procfs/proc.h"
#include "profile/own_code.h"

/* A thread that was given less of a CPU than this has had no chance to show progress. */
static const int64_t LEAST_SPIN_NS = NS_PER_MS;

/* The time in one call, on one object, under one holder. */
typedef struct {
    Labels labels; /* held */
    int64_t ns;
    bool passed;
} WaitTime;

typedef struct {
    Activity activity;
    GArray *waits;        /* of WaitTime */
    CallPath *wait_path;  /* of its last wait, until it is seen elsewhere; or NULL */
    unsigned last_wait;   /* the index of that */
    int64_t elsewhere_ns; /* running, outside any wait's call */
    char *loop_blocker;
    CallPath *first_path;
    ThreadState first_state;
    int64_t progress, run_ns; /* at the mark; 0 if it was not taken */
    bool transfers;           /* it was seen in a call that the counters of progress leave out */
} ThreadLog;

struct ActivityLog {
    Tracker *tracker;
    SpanSink sink;
    GHashTable *records; /* by thread id */
};

static void wait_time_clear(void *time)
{
    labels_release(&((WaitTime *)time)->labels);
}

static void thread_log_free(void *data)
{
    ThreadLog *record = data;
    g_clear_pointer(&record->first_path, call_path_unref);
    g_clear_pointer(&record->wait_path, call_path_unref);
    g_array_unref(record->waits);
    g_free(record->loop_blocker);
    g_free(record);
}

static ThreadLog *record_of(const ActivityLog *log, pid_t tid)
{
    ThreadLog *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(tid));
    if (!record) {
        record = g_new0(ThreadLog, 1);
        record->waits = g_array_new(FALSE, FALSE, sizeof(WaitTime));
        g_array_set_clear_func(record->waits, wait_time_clear);
        g_hash_table_insert(log->records, GINT_TO_POINTER(tid), record);
    }
    return record;
}

static WaitTime *wait_at(const ThreadLog *record, unsigned index)
{
    return &g_array_index(record->waits, WaitTime, index);
}

static void add_wait_time(ThreadLog *record, const Span *span)
{
    const Labels *labels = span->labels;
    unsigned at = 0;
    for (; at < record->waits->len; at++) {
        const Labels *known = &wait_at(record, at)->labels;
        if (known->syscall == labels->syscall && known->wait == labels->wait &&
            known->holder_stack == labels->holder_stack)
            break;
    }
    if (at == record->waits->len)
        g_array_append_val(record->waits, ((WaitTime){.labels = labels_hold(labels)}));
    wait_at(record, at)->ns += span->wall_ns;
    record->last_wait = at;
    g_clear_pointer(&record->wait_path, call_path_unref);
    record->wait_path = labels->wait[0] ? call_path_ref(span->path) : NULL;
}

/* A waiter that is woken, only to find the lock taken again, runs within the same call. */
static bool is_elsewhere(const CallPath *path, const CallPath *wait_path)
{
    SourceFrame here, there;
    return path != wait_path && path_own_frame(path, &here) && path_own_frame(wait_path, &there) &&
           (here.line != there.line || !g_str_equal(here.name, there.name) ||
            (!here.line && stack_futex_kind(path) == WAIT_FUTEX));
}

static void follow_waits(ThreadLog *record, const Span *span)
{
    if (record->wait_path && is_elsewhere(span->path, record->wait_path)) {
        wait_at(record, record->last_wait)->passed = true;
        g_clear_pointer(&record->wait_path, call_path_unref);
    }
    if (span->labels->state != STATE_RUNNING)
        add_wait_time(record, span);
    else if (!record->wait_path)
        record->elsewhere_ns += span->wall_ns;
}

static void on_span(void *context, const Span *span)
{
    ThreadState state = span->labels->state;
    ThreadLog *record = record_of(context, span->labels->tid);
    if (!record->first_path) {
        record->first_path = call_path_ref(span->path);
        record->first_state = state;
    }
    Activity *activity = &record->activity;
    activity->watched_ns += span->wall_ns;
    activity->ticks += span->ticks;
    activity->running_ns += state == STATE_RUNNING ? span->wall_ns : 0;
    activity->queued_ns += span->labels->mode == MODE_QUEUED ? span->wall_ns : 0;
    activity->throttled_ns += span->labels->mode == MODE_THROTTLED ? span->wall_ns : 0;
    activity->awake_ticks +=
        state == STATE_RUNNING || state == STATE_UNINTERRUPTIBLE ? span->ticks : 0;
    activity->changed |= span->path != record->first_path || state != record->first_state;
    follow_waits(record, span);
    if (record->progress && activity->running_ns == activity->watched_ns)
        record->transfers |= stack_may_send_or_receive(span->path, span->labels->mode);
}

static void on_thread_exit(void *context, G_GNUC_UNUSED pid_t pid, pid_t tid)
{
    g_hash_table_remove(((ActivityLog *)context)->records, GINT_TO_POINTER(tid));
}

ActivityLog *activity_log_new(Tracker *tracker)
{
    ActivityLog *log = g_new(ActivityLog, 1);
    *log = (ActivityLog){
        .tracker = tracker,
        .sink = {on_span, on_thread_exit, log},
        .records = g_hash_table_new_full(NULL, NULL, NULL, thread_log_free),
    };
    tracker_add_sink(tracker, &log->sink);
    return log;
}

void activity_log_free(ActivityLog *log)
{
    tracker_remove_sink(log->tracker, &log->sink);
    g_hash_table_unref(log->records);
    g_free(log);
}

/* A number above 0 that grows whenever the thread reads or writes anything. */
static int64_t read_progress(pid_t pid, pid_t tid)
{
    g_autofree char *io = proc_read(pid, tid, "io", NULL);
    return io ? 1 + proc_field_number(io, "rchar", 10) + proc_field_number(io, "wchar", 10) : 1;
}

static void note_loop_blocker(ThreadLog *record, const TrackedThread *thread)
{
    RuntimeWait known =
        runtime_explain_wait(thread->runtime, thread->labels.tid, &thread->call, false);
    SourceFrame place;
    if (known.blocks_loop && thread->labels.state != STATE_RUNNING && !record->loop_blocker)
        record->loop_blocker =
            path_own_frame(thread->path, &place)
                ? g_strdup_printf("coroutine %s, in %s", known.coroutine, place.name)
                : g_strdup_printf("coroutine %s", known.coroutine);
}

void activity_log_mark(ActivityLog *log)
{
    g_autoptr(GPtrArray) threads = tracker_threads(log->tracker);
    for (unsigned i = 0; i < threads->len; i++) {
        const TrackedThread *thread = threads->pdata[i];
        const Labels *labels = &thread->labels;
        ThreadLog *record = record_of(log, labels->tid);
        note_loop_blocker(record, thread);
        if (labels->state == STATE_RUNNING && !record->progress) {
            record->progress = read_progress(labels->pid, labels->tid);
            record->run_ns = last_run_read(labels->pid, labels->tid).run_ns;
        }
    }
}

static bool spins(const ThreadLog *record, pid_t pid, pid_t tid)
{
    if (!record->progress || record->transfers || !record->activity.watched_ns ||
        record->activity.running_ns != record->activity.watched_ns)
        return false;
    bool had_cpu =
        record->run_ns < 0 || last_run_read(pid, tid).run_ns - record->run_ns >= LEAST_SPIN_NS;
    return had_cpu && record->progress == read_progress(pid, tid);
}

Activity activity_of(const ActivityLog *log, Evidence *evidence, const Labels *thread)
{
    const ThreadLog *record = record_of(log, thread->tid);
    Activity activity = record->activity;
    activity.spinning = spins(record, thread->pid, thread->tid);
    for (unsigned i = 0; i < record->waits->len; i++)
        if (wait_at(record, i)->labels.syscall != thread->syscall)
            activity.other_waits_ns += wait_at(record, i)->ns;
    if (record->loop_blocker)
        activity.loop_blocker = evidence_text(evidence, "%s", record->loop_blocker);
    return activity;
}

static void add_lock_share(Evidence *evidence, Activity *activity, const WaitTime *time,
                           double share)
{
    const Labels *labels = &time->labels;
    const char *holder = labels->holder && !frame_is_marker(labels->holder) ? labels->holder : "";
    const char *callee = "";
    g_auto(GStrv) functions = g_strsplit(labels->holder_stack ?: "", ";", -1);
    for (char **function = functions; *function; function++)
        if (g_str_equal(*function, holder))
            callee = function[1] ?: "";
    LockShare added = {g_string_chunk_insert_const(evidence->strings, labels->wait),
                       g_string_chunk_insert_const(evidence->strings, holder),
                       g_string_chunk_insert_const(evidence->strings, callee), share, time->passed};
    if (!activity->lock_shares)
        activity->lock_shares = g_array_new(FALSE, FALSE, sizeof(LockShare));
    g_array_append_val(activity->lock_shares, added);
}

static void add_lock_shares(const ThreadLog *record, Evidence *evidence, Activity *activity,
                            GHashTable *locks)
{
    int64_t free_ns = record->elsewhere_ns;
    bool passed = false;
    for (unsigned i = 0; i < record->waits->len; i++) {
        const WaitTime *time = wait_at(record, i);
        if (!time->labels.wait[0] ||
            !(time->labels.holder || g_hash_table_contains(locks, time->labels.wait))) {
            free_ns += time->ns;
            continue;
        }
        add_lock_share(evidence, activity, time, (double)time->ns / activity->watched_ns);
        passed |= time->passed;
    }
    activity->stayed_in_lock = !passed && free_ns < activity->watched_ns / 4;
}

void activity_add_lock_shares(const ActivityLog *log, Evidence *evidence)
{
    /* A `wait` label does not say whether it names a lock. But a lock with a queue still has a
     * waiter, whose wait has been examined. */
    g_autoptr(GHashTable) locks = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < evidence->threads->len; i++) {
        const ThreadEvidence *thread = evidence->threads->pdata[i];
        if (wait_kind_is_lock(thread->wait.kind))
            g_hash_table_add(locks, (char *)thread->sampled->labels.wait);
    }
    for (unsigned i = 0; i < evidence->threads->len; i++) {
        ThreadEvidence *thread = evidence->threads->pdata[i];
        const Labels *labels = &thread->sampled->labels;
        if (evidence->watched_ns)
            add_lock_shares(record_of(log, labels->tid), evidence, &thread->activity, locks);
        else if (labels->wait[0] && wait_kind_is_lock(thread->wait.kind))
            add_lock_share(evidence, &thread->activity, &(WaitTime){.labels = *labels}, 1);
    }
}
