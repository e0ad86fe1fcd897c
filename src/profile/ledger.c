#include "profile/ledger.h"

#include "base/clock.h"
#include "base/hash.h"
#include "profile/pool.h"

struct Ledger {
    LedgerLimits limits;
    CallPath *overflow;
    GRefString *no_wait;
    GHashTable *rows;
    GHashTable *exited; /* ids of the threads that have exited since the last fold */
    size_t rows_after_fold;
    bool has_folded;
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

Ledger *ledger_new(LedgerLimits limits, CallPath *overflow)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){
        .limits = limits,
        .overflow = call_path_ref(overflow),
        .no_wait = labels_intern(""),
        .rows = g_hash_table_new_full(row_hash, row_equal, row_free, NULL),
        .exited = g_hash_table_new(NULL, NULL),
    };
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_hash_table_unref(ledger->rows);
    g_hash_table_unref(ledger->exited);
    g_ref_string_release(ledger->no_wait);
    call_path_unref(ledger->overflow);
    g_free(ledger);
}

static void add_row(Ledger *ledger, const Row *more)
{
    Row *row = g_hash_table_lookup(ledger->rows, more);
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){call_path_ref(more->path), labels_hold(&more->labels), 0, 0};
        g_hash_table_add(ledger->rows, row);
    }
    row->ticks += more->ticks;
    row->wall_ns += more->wall_ns;
}

static bool has_exited(const Ledger *ledger, pid_t tid)
{
    return g_hash_table_contains(ledger->exited, GINT_TO_POINTER(tid));
}

/* A row that was folded before goes again with its process. */
static bool is_gone(const Ledger *ledger, const Row *row)
{
    return has_exited(ledger, row->labels.tid ?: row->labels.pid);
}

/* Past the limit, even names must go: a program may make up a new one for each request. */
static GRefString *folded_name(const Ledger *ledger, const Row *row, const char *name)
{
    g_autofree char *pool = pool_name(name);
    return labels_intern(row->path == ledger->overflow ? "*" : pool);
}

static void add_folded(Ledger *ledger, Row row)
{
    g_autoptr(GRefString) thread = folded_name(ledger, &row, row.labels.thread);
    g_autoptr(GRefString) process = folded_name(ledger, &row, row.labels.process);
    bool thread_is_gone = is_gone(ledger, &row);
    bool process_is_gone = thread_is_gone && has_exited(ledger, row.labels.pid);
    row.labels.thread = thread;
    if (process_is_gone || row.path == ledger->overflow)
        row.labels.process = process;
    if (thread_is_gone)
        row.labels.tid = 0;
    if (process_is_gone)
        row.labels.pid = 0;
    ledger->has_folded |= thread_is_gone;
    add_row(ledger, &row);
}

static void fold(Ledger *ledger)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(row_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, ledger->rows);
    for (Row *row; g_hash_table_iter_next(&each, (void **)&row, NULL);) {
        if (is_gone(ledger, row) || row->path == ledger->overflow) {
            g_hash_table_iter_steal(&each);
            g_ptr_array_add(taken, row);
        }
    }
    for (size_t i = 0; i < taken->len; i++)
        add_folded(ledger, *(Row *)taken->pdata[i]);
    g_hash_table_remove_all(ledger->exited);
    ledger->rows_after_fold = g_hash_table_size(ledger->rows);
}

/* A long wait is booked only when it ends, so some room is kept for those. */
static bool has_room_for(const Ledger *ledger, const Row *row)
{
    size_t reserve = row->wall_ns >= NS_PER_S ? 2 * ledger->limits.fold_step : 0;
    return ledger->rows_after_fold < ledger->limits.most_rows + reserve;
}

void ledger_add(Ledger *ledger, const Row *row)
{
    g_hash_table_remove(ledger->exited, GINT_TO_POINTER(row->labels.tid)); /* ids are reused */
    if (g_hash_table_size(ledger->rows) >= ledger->rows_after_fold + ledger->limits.fold_step)
        fold(ledger);
    Row kept = *row;
    if (!has_room_for(ledger, row) && !g_hash_table_contains(ledger->rows, row)) {
        kept.path = ledger->overflow;
        kept.labels.wait = ledger->no_wait;
    }
    add_row(ledger, &kept);
}

void ledger_note_exit(Ledger *ledger, pid_t tid)
{
    g_hash_table_add(ledger->exited, GINT_TO_POINTER(tid));
    if (g_hash_table_size(ledger->exited) >= ledger->limits.fold_step)
        fold(ledger);
}

GPtrArray *ledger_rows(const Ledger *ledger)
{
    GPtrArray *rows = g_ptr_array_sized_new(g_hash_table_size(ledger->rows));
    GHashTableIter each;
    g_hash_table_iter_init(&each, ledger->rows);
    for (void *row; g_hash_table_iter_next(&each, &row, NULL);)
        g_ptr_array_add(rows, row);
    return rows;
}

bool ledger_has_folded(const Ledger *ledger)
{
    return ledger->has_folded;
}
