/* Keeps some kind of work to a share of the time that passes, but allows it in bursts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int percent;
    int64_t burst_ns;    /* of work */
    int64_t paid_off_ns; /* the time from which all work so far is within its share */
} Budget;

static inline bool budget_allows(const Budget *budget, int64_t now_ns)
{
    return budget->paid_off_ns - now_ns <= budget->burst_ns * 100 / budget->percent;
}

static inline void budget_spend(Budget *budget, int64_t began_ns, int64_t work_ns)
{
    budget->paid_off_ns = MAX(budget->paid_off_ns, began_ns) + work_ns * 100 / budget->percent;
}
