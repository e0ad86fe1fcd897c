#include "diagnose/activity.h"

#include "base/clock.h"
#include "diagnose/stack_clues.h"
#include "procfs/last_run.h"
#include "procfs/proc.h"

/* A thread that was given less of a CPU than this has had no chance to show progress. */
static const int64_t LEAST_SPIN_NS = NS_PER_MS;

typedef struct {
    Activity activity;
    CallPath *first_path;
    ThreadState first_state;
    int64_t progress, run_ns; /* at the mark; 0 if it was not taken */
    bool transfers;           /* it was seen in a call that the counters of progress leave out */
} Record;

struct ActivityLog {
    Tracker *tracker;
    SpanSink sink;
    GHashTable *records; /* by thread id */
};

static void record_free(void *record)
{
    g_clear_pointer(&((Record *)record)->first_path, call_path_unref);
    g_free(record);
}

static Record *record_of(ActivityLog *log, pid_t tid)
{
    Record *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(tid));
    if (!record) {
        record = g_new0(Record, 1);
        g_hash_table_insert(log->records, GINT_TO_POINTER(tid), record);
    }
    return record;
}

static void on_span(void *context, const Span *span)
{
    ThreadState state = span->labels->state;
    Record *record = record_of(context, span->labels->tid);
    if (!record->first_path) {
        record->first_path = call_path_ref(span->path);
        record->first_state = state;
    }
    Activity *activity = &record->activity;
    activity->watched_ns += span->wall_ns;
    activity->ticks += span->ticks;
    activity->running_ns += state == STATE_RUNNING ? span->wall_ns : 0;
    activity->awake_ticks +=
        state == STATE_RUNNING || state == STATE_UNINTERRUPTIBLE ? span->ticks : 0;
    activity->changed |= span->path != record->first_path || state != record->first_state;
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
        .records = g_hash_table_new_full(NULL, NULL, NULL, record_free),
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
        Record *record = record_of(log, labels->tid);
        if (labels->state == STATE_RUNNING && !record->progress) {
            record->progress = read_progress(labels->pid, labels->tid);
            record->run_ns = last_run_read(labels->pid, labels->tid).run_ns;
        }
    }
}

static bool spins(const Record *record, pid_t pid, pid_t tid)
{
    if (!record->progress || record->transfers || !record->activity.watched_ns ||
        record->activity.running_ns != record->activity.watched_ns)
        return false;
    bool had_cpu =
        record->run_ns < 0 || last_run_read(pid, tid).run_ns - record->run_ns >= LEAST_SPIN_NS;
    return had_cpu && record->progress == read_progress(pid, tid);
}

Activity activity_of(const ActivityLog *log, pid_t pid, pid_t tid)
{
    const Record *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(tid));
    if (!record)
        return (Activity){0};
    Activity activity = record->activity;
    activity.spinning = spins(record, pid, tid);
    return activity;
}
