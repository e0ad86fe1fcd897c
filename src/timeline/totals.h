/* Time by stack and labels, in bounded memory. Its size follows distinct stacks and live threads:
 * as it grows, threads that have exited are folded together by name, and past its limit the time
 * in further stacks goes to one marker. No time is ever dropped. */
#pragma once

#include "profile/labels.h"
#include "timeline/call_path.h"

typedef struct {
    CallPath *path;
    Labels labels; /* as they are while recording; see labels_hold */
    int64_t ticks, wall_ns;
} Row;

/* For a set of Rows that hold their paths and labels. */
unsigned row_hash(const void *item);
gboolean row_equal(const void *first, const void *second);
void row_free(void *item);

typedef struct {
    size_t fold_step; /* it folds after so many new rows, or so many exits */
    size_t most_rows; /* it takes no new brief stack once a fold leaves so many */
} TotalsLimits;

typedef struct Totals Totals;

Totals *totals_new(TotalsLimits limits, CallPath *overflow);
void totals_free(Totals *totals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Totals, totals_free)

void totals_add(Totals *totals, const Row *row);
void totals_note_exit(Totals *totals, pid_t tid);

/* The caller frees the array. The rows are valid until the totals changes. */
GPtrArray *totals_rows(const Totals *totals);
/* Whether some rows stand for many threads, with no id. */
bool totals_has_folded(const Totals *totals);
