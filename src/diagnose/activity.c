#include "diagnose/activity.h"

#include "target/proc.h"

typedef struct {
    Activity activity;
    CallPath *first_path;
    ThreadState first_state;
    int64_t progress; /* at the mark; 0 if it was not taken */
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

static void on_span(void *context, const Span *span)
{
    ActivityLog *log = context;
    ThreadState state = span->labels->state;
    Record *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(span->labels->tid));
    if (!record) {
        record = g_new(Record, 1);
        *record = (Record){.first_path = call_path_ref(span->path), .first_state = state};
        g_hash_table_insert(log->records, GINT_TO_POINTER(span->labels->tid), record);
    }
    Activity *activity = &record->activity;
    activity->watched_ns += span->wall_ns;
    activity->ticks += span->ticks;
    activity->running_ns += state == STATE_RUNNING ? span->wall_ns : 0;
    activity->awake_ticks +=
        state == STATE_RUNNING || state == STATE_UNINTERRUPTIBLE ? span->ticks : 0;
    activity->changed |= span->path != record->first_path || state != record->first_state;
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
    tracker_settle(log->tracker);
    g_autoptr(GPtrArray) threads = tracker_threads(log->tracker);
    for (unsigned i = 0; i < threads->len; i++) {
        const Labels *labels = &((const TrackedThread *)threads->pdata[i])->labels;
        Record *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(labels->tid));
        if (record && labels->state == STATE_RUNNING)
            record->progress = read_progress(labels->pid, labels->tid);
    }
}

Activity activity_of(const ActivityLog *log, pid_t pid, pid_t tid)
{
    const Record *record = g_hash_table_lookup(log->records, GINT_TO_POINTER(tid));
    if (!record)
        return (Activity){0};
    Activity activity = record->activity;
    activity.spinning = record->progress && activity.running_ns == activity.watched_ns &&
                        record->progress == read_progress(pid, tid);
    return activity;
}
