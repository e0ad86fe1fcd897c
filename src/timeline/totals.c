#include "timeline/totals.h"

#include "base/clock.h"
#include "base/hash.h"
#include "profile/pool.h"

struct Totals {
    TotalsLimits limits;
    CallPath *overflow;
    GRefString *no_wait;
    GHashTable *rows;
    GHashTable *exited; /* ids of the threads that have exited since the last fold */
    size_t rows_after_fold;
    bool has_folded;
};

unsigned row_hash(const void *item)
{
    const Row *row = item;
    return hash_add(labels_hash(&row->labels), row->path->hash);
}

gboolean row_equal(const void *first, const void *second)
{
    const Row *a = first, *b = second;
    return a->path == b->path && labels_identical(&a->labels, &b->labels);
}

void row_free(void *item)
{
    Row *row = item;
    call_path_unref(row->path);
    labels_release(&row->labels);
    g_free(row);
}

Totals *totals_new(TotalsLimits limits, CallPath *overflow)
{
    Totals *totals = g_new(Totals, 1);
    *totals = (Totals){
        .limits = limits,
        .overflow = call_path_ref(overflow),
        .no_wait = labels_intern(""),
        .rows = g_hash_table_new_full(row_hash, row_equal, row_free, NULL),
        .exited = g_hash_table_new(NULL, NULL),
    };
    return totals;
}

void totals_free(Totals *totals)
{
    g_hash_table_unref(totals->rows);
    g_hash_table_unref(totals->exited);
    g_ref_string_release(totals->no_wait);
    call_path_unref(totals->overflow);
    g_free(totals);
}

static void add_row(Totals *totals, const Row *more)
{
    Row *row = g_hash_table_lookup(totals->rows, more);
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){call_path_ref(more->path), labels_hold(&more->labels), 0, 0};
        g_hash_table_add(totals->rows, row);
    }
    row->ticks += more->ticks;
    row->wall_ns += more->wall_ns;
}

static bool has_exited(const Totals *totals, pid_t tid)
{
    return g_hash_table_contains(totals->exited, GINT_TO_POINTER(tid));
}

/* A row that was folded before goes again with its process. */
static bool is_gone(const Totals *totals, const Row *row)
{
    return has_exited(totals, row->labels.tid ?: row->labels.pid);
}

/* Past the limit, even names must go: a program may make up a new one for each request. */
static GRefString *folded_name(const Totals *totals, const Row *row, const char *name)
{
    g_autofree char *pool = pool_name(name);
    return labels_intern(row->path == totals->overflow ? "*" : pool);
}

static void add_folded(Totals *totals, Row row)
{
    g_autoptr(GRefString) thread = folded_name(totals, &row, row.labels.thread);
    g_autoptr(GRefString) process = folded_name(totals, &row, row.labels.process);
    bool thread_is_gone = is_gone(totals, &row);
    bool process_is_gone = thread_is_gone && has_exited(totals, row.labels.pid);
    row.labels.thread = thread;
    if (process_is_gone || row.path == totals->overflow)
        row.labels.process = process;
    if (thread_is_gone)
        row.labels.tid = 0;
    if (process_is_gone)
        row.labels.pid = 0;
    totals->has_folded |= thread_is_gone;
    add_row(totals, &row);
}

static void fold(Totals *totals)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(row_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, totals->rows);
    for (Row *row; g_hash_table_iter_next(&each, (void **)&row, NULL);) {
        if (is_gone(totals, row) || row->path == totals->overflow) {
            g_hash_table_iter_steal(&each);
            g_ptr_array_add(taken, row);
        }
    }
    for (size_t i = 0; i < taken->len; i++)
        add_folded(totals, *(Row *)taken->pdata[i]);
    g_hash_table_remove_all(totals->exited);
    totals->rows_after_fold = g_hash_table_size(totals->rows);
}

/* A long wait is booked only when it ends, so some room is kept for those. */
static bool has_room_for(const Totals *totals, const Row *row)
{
    size_t reserve = row->wall_ns >= NS_PER_S ? 2 * totals->limits.fold_step : 0;
    return totals->rows_after_fold < totals->limits.most_rows + reserve;
}

void totals_add(Totals *totals, const Row *row)
{
    g_hash_table_remove(totals->exited, GINT_TO_POINTER(row->labels.tid)); /* ids are reused */
    if (g_hash_table_size(totals->rows) >= totals->rows_after_fold + totals->limits.fold_step)
        fold(totals);
    Row kept = *row;
    if (!has_room_for(totals, row) && !g_hash_table_contains(totals->rows, row)) {
        kept.path = totals->overflow;
        kept.labels.wait = totals->no_wait;
    }
    add_row(totals, &kept);
}

void totals_note_exit(Totals *totals, pid_t tid)
{
    g_hash_table_add(totals->exited, GINT_TO_POINTER(tid));
    if (g_hash_table_size(totals->exited) >= totals->limits.fold_step)
        fold(totals);
}

GPtrArray *totals_rows(const Totals *totals)
{
    GPtrArray *rows = g_ptr_array_sized_new(g_hash_table_size(totals->rows));
    GHashTableIter each;
    g_hash_table_iter_init(&each, totals->rows);
    for (void *row; g_hash_table_iter_next(&each, &row, NULL);)
        g_ptr_array_add(rows, row);
    return rows;
}

bool totals_has_folded(const Totals *totals)
{
    return totals->has_folded;
}
