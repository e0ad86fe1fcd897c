#include "diagnose/gather/activity.h"

#include "base/clock.h"
#include "diagnose/stack_clues.h"
#include "procfs/last_run.h"
#include "procfs/proc.h"

/* A thread that was given less of a CPU than this has had no chance to show progress. */
static const int64_t LEAST_SPIN_NS = NS_PER_MS;

typedef struct {
    Labels labels; /* held */
    int64_t ns;
} LockTime;

typedef struct {
    Activity activity;
    GArray *lock_times;  /* of LockTime, or NULL */
    CallPath *lock_path; /* of its last wait for a lock, or NULL */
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

static void lock_time_clear(void *time)
{
    labels_release(&((LockTime *)time)->labels);
}

static void thread_log_free(void *data)
{
    ThreadLog *record = data;
    g_clear_pointer(&record->first_path, call_path_unref);
    g_clear_pointer(&record->lock_path, call_path_unref);
    g_clear_pointer(&record->lock_times, g_array_unref);
    g_free(record);
}

static ThreadLog *record_of(ActivityLog *log, pid_t tid)
{
    ThreadLog *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(tid));
    if (!record) {
        record = g_new0(ThreadLog, 1);
        g_hash_table_insert(log->records, GINT_TO_POINTER(tid), record);
    }
    return record;
}

static bool is_lock_wait(const Span *span)
{
    const Labels *labels = span->labels;
    return labels->state == STATE_SLEEPING && labels->wait[0] &&
           (labels->holder || wait_kind_is_lock(stack_futex_kind(span->path)));
}

static void add_lock_time(ThreadLog *record, const Span *span)
{
    g_clear_pointer(&record->lock_path, call_path_unref);
    record->lock_path = call_path_ref(span->path);
    if (!record->lock_times) {
        record->lock_times = g_array_new(FALSE, FALSE, sizeof(LockTime));
        g_array_set_clear_func(record->lock_times, lock_time_clear);
    }
    for (unsigned i = 0; i < record->lock_times->len; i++) {
        LockTime *time = &g_array_index(record->lock_times, LockTime, i);
        if (time->labels.wait == span->labels->wait &&
            time->labels.holder_stack == span->labels->holder_stack) {
            time->ns += span->wall_ns;
            return;
        }
    }
    LockTime time = {labels_hold(span->labels), span->wall_ns};
    g_array_append_val(record->lock_times, time);
}

/* A waiter that is woken, only to find the lock taken again, runs within the same call. */
static bool is_elsewhere(const CallPath *path, const CallPath *lock_path)
{
    SourceFrame here, there;
    return path_own_frame(path, &here) && path_own_frame(lock_path, &there) &&
           (here.line != there.line || !g_str_equal(here.name, there.name) ||
            (!here.line && stack_futex_kind(path) == WAIT_FUTEX));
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
    if (is_lock_wait(span))
        add_lock_time(record, span);
    else if (record->lock_path && !activity->passed_lock)
        activity->passed_lock = is_elsewhere(span->path, record->lock_path);
    if (record->progress && activity->running_ns == activity->watched_ns)
        record->transfers |= stack_sends_or_receives(span->path);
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

void activity_log_mark(ActivityLog *log)
{
    g_autoptr(GPtrArray) threads = tracker_threads(log->tracker);
    for (unsigned i = 0; i < threads->len; i++) {
        const Labels *labels = &((const TrackedThread *)threads->pdata[i])->labels;
        ThreadLog *record = record_of(log, labels->tid);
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

Activity activity_of(const ActivityLog *log, Evidence *evidence, pid_t pid, pid_t tid)
{
    const ThreadLog *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(tid));
    if (!record)
        return (Activity){0};
    Activity activity = record->activity;
    activity.spinning = spins(record, pid, tid);
    if (!record->lock_times || !activity.watched_ns)
        return activity;
    activity.lock_shares = g_array_new(FALSE, FALSE, sizeof(LockShare));
    for (unsigned i = 0; i < record->lock_times->len; i++) {
        const LockTime *time = &g_array_index(record->lock_times, LockTime, i);
        LockShare share =
            lock_share_from(evidence, &time->labels, (double)time->ns / activity.watched_ns);
        g_array_append_val(activity.lock_shares, share);
    }
    return activity;
}
