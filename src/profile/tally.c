#include "profile/tally.h"

#include "base/clock.h"
#include "base/hash.h"
#include "profile/naming.h"
#include "profile/pool.h"

enum {
    /* Past so many rows, the threads that have exited are folded together. */
    FIRST_FOLD = 20000,
    /* Past so many, time in further stacks is counted under FRAME_OVERFLOW. */
    MAX_ROWS = 250000,
};

typedef struct {
    CallPath *path;
    Labels labels;
    int64_t ticks, wall_ns;
} Row;

struct Tally {
    Tracker *tracker;
    const Filter *filter;
    SpanSink sink;
    GHashTable *rows;
    GHashTable *exited; /* ids of the threads that have exited since the last fold */
    size_t fold_at;
    RecordingFacts at_start;
    int64_t cpu_wait_ns;
};

static unsigned row_hash(const void *item)
{
    const Row *row = item;
    return hash_add(labels_hash(&row->labels), row->path->hash);
}

static gboolean row_equal(const void *first, const void *second)
{
    const Row *a = first, *b = second;
    return a->path == b->path && labels_identical(&a->labels, &b->labels);
}

static void row_free(void *item)
{
    Row *row = item;
    call_path_unref(row->path);
    labels_release(&row->labels);
    g_free(row);
}

static void add_row(Tally *tally, const Row *more)
{
    Row *row = g_hash_table_lookup(tally->rows, more);
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){call_path_ref(more->path), labels_hold(&more->labels), 0, 0};
        g_hash_table_add(tally->rows, row);
    }
    row->ticks += more->ticks;
    row->wall_ns += more->wall_ns;
}

static bool has_exited(const Tally *tally, pid_t tid)
{
    return g_hash_table_contains(tally->exited, GINT_TO_POINTER(tid));
}

static GRefString *intern_pool(const char *name)
{
    g_autofree char *pool = pool_name(name);
    return labels_intern(pool);
}

/* Keeps memory in step with distinct stacks and live threads, not with threads long gone. */
static void fold_exited_threads(Tally *tally)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func(row_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, tally->rows);
    for (Row *row; g_hash_table_iter_next(&each, (void **)&row, NULL);) {
        if (has_exited(tally, row->labels.tid) || has_exited(tally, row->labels.pid)) {
            g_hash_table_iter_steal(&each);
            g_ptr_array_add(gone, row);
        }
    }
    for (size_t i = 0; i < gone->len; i++) {
        Row folded = *(Row *)gone->pdata[i];
        g_autoptr(GRefString) thread = intern_pool(folded.labels.thread);
        g_autoptr(GRefString) process = intern_pool(folded.labels.process);
        folded.labels.tid = 0;
        folded.labels.thread = thread;
        if (has_exited(tally, folded.labels.pid)) {
            folded.labels.pid = 0;
            folded.labels.process = process;
        }
        add_row(tally, &folded);
    }
    g_hash_table_remove_all(tally->exited);
    tally->fold_at = MAX(g_hash_table_size(tally->rows) / 2 * 3, FIRST_FOLD);
}

static void on_span(void *context, const Span *span)
{
    Tally *tally = context;
    g_hash_table_remove(tally->exited, GINT_TO_POINTER(span->labels->tid)); /* ids are reused */
    Labels running = *span->labels;
    running.state = STATE_RUNNING;
    if (span->cpu_wait_ns && filter_accepts(tally->filter, &running))
        tally->cpu_wait_ns += span->cpu_wait_ns;
    if (!filter_accepts(tally->filter, span->labels))
        return;

    if (g_hash_table_size(tally->rows) >= tally->fold_at)
        fold_exited_threads(tally);
    Row row = {span->path, *span->labels, span->ticks, span->wall_ns};
    if (g_hash_table_size(tally->rows) < MAX_ROWS || g_hash_table_contains(tally->rows, &row)) {
        add_row(tally, &row);
        return;
    }
    g_autoptr(CallPath) overflow = tracker_marker(tally->tracker, FRAME_OVERFLOW);
    g_autoptr(GRefString) no_wait = labels_intern("");
    row.path = overflow;
    row.labels.wait = no_wait;
    add_row(tally, &row);
}

static void on_thread_exit(void *context, pid_t pid, pid_t tid)
{
    (void)pid;
    Tally *tally = context;
    if (g_hash_table_size(tally->exited) >= MAX(tally->fold_at, 2 * FIRST_FOLD))
        fold_exited_threads(tally);
    g_hash_table_add(tally->exited, GINT_TO_POINTER(tid));
}

Tally *tally_new(Tracker *tracker, const Filter *filter)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .tracker = tracker,
        .filter = filter,
        .sink = {on_span, on_thread_exit, tally},
        .rows = g_hash_table_new_full(row_hash, row_equal, row_free, NULL),
        .exited = g_hash_table_new(NULL, NULL),
    };
    tally_reset(tally);
    tracker_add_sink(tracker, &tally->sink);
    return tally;
}

void tally_free(Tally *tally)
{
    tracker_remove_sink(tally->tracker, &tally->sink);
    g_hash_table_unref(tally->rows);
    g_hash_table_unref(tally->exited);
    g_free(tally);
}

void tally_reset(Tally *tally)
{
    tracker_settle(tally->tracker);
    g_hash_table_remove_all(tally->rows);
    g_hash_table_remove_all(tally->exited);
    tally->fold_at = FIRST_FOLD;
    tally->cpu_wait_ns = 0;
    tally->at_start = tracker_facts(tally->tracker);
    tally->at_start.start_unix_ns = clock_read_ns(CLOCK_REALTIME);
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
    GPtrArray *notes = tracker_notes(tally->tracker);
    for (size_t i = 0; i < notes->len; i++)
        profile_add_note(profile, notes->pdata[i]);

    g_autoptr(Naming) naming = naming_new(profile, tracker_main_program(tally->tracker));
    GHashTableIter each;
    g_hash_table_iter_init(&each, tally->rows);
    for (Row *row; g_hash_table_iter_next(&each, (void **)&row, NULL);)
        profile_add(profile, naming_stack(naming, row->path), &row->labels, row->ticks,
                    row->wall_ns);
    return profile;
}
