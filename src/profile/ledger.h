/* Time by stack and labels, in bounded memory. Its size follows distinct stacks and live threads:
 * as it grows, threads that have exited are folded together by name, and past its limit the time
 * in further stacks goes to one marker. No time is ever dropped. */
#pragma once

#include "profile/call_path.h"
#include "profile/labels.h"

typedef struct {
    CallPath *path;
    Labels labels; /* as they are while recording; see labels_hold */
    int64_t ticks, wall_ns;
} Row;

typedef struct {
    size_t fold_step; /* it folds after so many new rows, or so many exits */
    size_t most_rows; /* it takes no new brief stack once a fold leaves so many */
} LedgerLimits;

typedef struct Ledger Ledger;

Ledger *ledger_new(LedgerLimits limits, CallPath *overflow);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

void ledger_add(Ledger *ledger, const Row *row);
void ledger_note_exit(Ledger *ledger, pid_t tid);

/* The caller frees the array. The rows are valid until the ledger changes. */
GPtrArray *ledger_rows(const Ledger *ledger);
/* Whether some rows stand for many threads, with no id. */
bool ledger_has_folded(const Ledger *ledger);
