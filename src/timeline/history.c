#include "timeline/history.h"

#include "base/clock.h"
#include "timeline/totals.h"

typedef struct {
    Row row; /* first, so that a Row finds it */
    uint32_t index;
    uint32_t last_slice; /* its index plus one; 0 for none */
} TimedRow;

struct History {
    HistoryLimits limits;
    int64_t start_ns;
    uint32_t interval_ms;
    GHashTable *row_set; /* NULL once it is given up */
    GPtrArray *rows;
    GArray *slices;
};

History *history_new(HistoryLimits limits, int64_t start_ns)
{
    History history = {
        .limits = limits,
        .start_ns = start_ns,
        .interval_ms = 1,
        .row_set = g_hash_table_new(row_hash, row_equal),
        .rows = g_ptr_array_new_with_free_func(row_free),
        .slices = g_array_new(FALSE, FALSE, sizeof(Slice)),
    };
    return g_memdup2(&history, sizeof history);
}

static void give_up(History *history)
{
    g_clear_pointer(&history->row_set, g_hash_table_unref);
    g_clear_pointer(&history->rows, g_ptr_array_unref);
    g_clear_pointer(&history->slices, g_array_unref);
}

void history_free(History *history)
{
    give_up(history);
    g_free(history);
}

/* Joins the slice to its row's last one, or else puts it at `count`. Returns the new count. */
static guint place_slice(History *history, Slice slice, guint count)
{
    TimedRow *row = history->rows->pdata[slice.sample];
    Slice *slices = (Slice *)history->slices->data;
    Slice *last = &slices[MAX(row->last_slice, 1) - 1];
    uint32_t interval_ms = history->interval_ms;
    if (row->last_slice && last->start_ms / interval_ms == slice.start_ms / interval_ms &&
        slice.end_ms - slice.start_ms <= interval_ms) {
        last->end_ms = MAX(last->end_ms, slice.end_ms);
        last->wall_ns += slice.wall_ns;
        return count;
    }
    slices[count] = slice;
    return row->last_slice = count + 1;
}

static void double_interval(History *history)
{
    history->interval_ms *= 2;
    for (guint i = 0; i < history->rows->len; i++)
        ((TimedRow *)history->rows->pdata[i])->last_slice = 0;
    guint count = 0;
    for (guint i = 0; i < history->slices->len; i++)
        count = place_slice(history, g_array_index(history->slices, Slice, i), count);
    g_array_set_size(history->slices, count);
}

static TimedRow *row_for(History *history, const Span *span)
{
    TimedRow *row = g_hash_table_lookup(history->row_set, &(Row){span->path, *span->labels, 0, 0});
    if (row)
        return row;
    row = g_new(TimedRow, 1);
    *row = (TimedRow){{call_path_ref(span->path), labels_hold(span->labels), 0, 0},
                      .index = history->rows->len};
    g_hash_table_add(history->row_set, row);
    g_ptr_array_add(history->rows, row);
    return row;
}

void history_add(History *history, const Span *span)
{
    if (!history->row_set || !span->wall_ns)
        return;
    int64_t start_ns = MAX(span->start_ns - history->start_ns, 0);
    int64_t end_ms = (start_ns + span->wall_ns) / NS_PER_MS + 1;
    if (history->rows->len >= history->limits.most_samples || end_ms > INT32_MAX)
        return give_up(history);
    TimedRow *row = row_for(history, span);
    row->row.wall_ns += span->wall_ns;

    guint count = history->slices->len;
    g_array_set_size(history->slices, count + 1);
    Slice slice = {row->index, start_ns / NS_PER_MS, end_ms, (float)span->wall_ns};
    g_array_set_size(history->slices, place_slice(history, slice, count));
    if (history->slices->len >= history->limits.most_slices)
        while (history->slices->len > history->limits.most_slices / 4 * 3)
            double_interval(history);
}

void history_fill(const History *history, Profile *profile, Naming *naming)
{
    if (!history->row_set)
        return profile_add_note(profile, "The recording had too many threads and stacks, or too "
                                         "many days, for a strip of time. --every keeps one.");
    for (guint i = 0; i < history->rows->len; i++) {
        const Row *row = history->rows->pdata[i];
        Sample sample = {naming_stack(naming, row->path), profile_labels(profile, &row->labels), 0,
                         row->wall_ns};
        g_array_append_val(profile->timed_samples, sample);
    }
    g_array_append_vals(profile->slices, history->slices->data, history->slices->len);
}
