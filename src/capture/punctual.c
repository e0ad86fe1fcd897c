#include "capture/punctual.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t SLICE_NS = 100 * NS_PER_US;
/* A thread that we release can take our CPU until the scheduler's next tick, whatever our slice.
 * With periods as short as this, that makes our own next tick late. */
static const int64_t SHORT_PERIOD_NS = 5 * NS_PER_MS;

static const int64_t BETWEEN_MOVES_NS = 250 * NS_PER_MS;

/* The kernel's sched_attr, which older C libraries lack. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
} SchedulerAttributes;

static SchedulerAttributes current_attributes(void)
{
    SchedulerAttributes attributes = {0};
    syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0);
    return attributes;
}

static void take_short_slice(SchedulerAttributes attributes)
{
    attributes.policy = SCHED_OTHER;
    attributes.priority = 0;
    attributes.slice_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Punctuality punctual_request(int64_t period_ns)
{
    prctl(PR_SET_TIMERSLACK, 1);
    if (current_attributes().policy != SCHED_OTHER)
        return (Punctuality){0}; /* the user chose */
    take_short_slice(current_attributes());
    /* Before Linux 6.12 the slice is ignored. */
    bool has_slice = current_attributes().slice_ns == SLICE_NS;
    return (Punctuality){.wants_real_time = !has_slice || period_ns < SHORT_PERIOD_NS};
}

void punctual_note_running(Punctuality *punctuality, int cpu, int64_t now_ns)
{
    if (!punctuality->is_real_time || now_ns < punctuality->next_move_ns || cpu != sched_getcpu())
        return;
    punctuality->next_move_ns = now_ns + BETWEEN_MOVES_NS;
    punctuality->may_move = true;
}

void punctual_prepare_sleep(Punctuality *punctuality)
{
    punctual_set_urgent(punctuality, !punctuality->may_move);
    punctuality->may_move = false;
}

void punctual_set_urgent(Punctuality *punctuality, bool urgent)
{
    if (!punctuality->wants_real_time || urgent == punctuality->is_real_time)
        return;
    punctuality->is_real_time = urgent;
    if (!urgent)
        take_short_slice(current_attributes());
    else if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}))
        *punctuality = (Punctuality){0}; /* it takes privilege */
}
