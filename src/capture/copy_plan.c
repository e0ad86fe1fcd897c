#include "capture/copy_plan.h"

enum {
    FIRST_WINDOW = 64 << 10,
    MAX_WINDOW = 1 << 20,
};

CopyPlan *copy_plan_new(void)
{
    CopyPlan *plan = g_atomic_rc_box_new0(CopyPlan);
    plan->window = FIRST_WINDOW;
    return plan;
}

CopyPlan *copy_plan_ref(CopyPlan *plan)
{
    return g_atomic_rc_box_acquire(plan);
}

static void clear(void *plan)
{
    g_free(((CopyPlan *)plan)->copier);
}

void copy_plan_unref(CopyPlan *plan)
{
    g_atomic_rc_box_release_full(plan, clear);
}

void copy_plan_widen(CopyPlan *plan, size_t copied)
{
    /* A copy that is far short of the window ended for some other reason. */
    if (plan->window < MAX_WINDOW && copied > plan->window / 4 * 3) {
        plan->window = 2 * plan->window;
        plan->version++;
    }
}

void copy_plan_set_copier(CopyPlan *plan, const RuntimeCopier *copier)
{
    plan->copier = g_memdup2(copier, sizeof *copier);
    plan->version++;
}
