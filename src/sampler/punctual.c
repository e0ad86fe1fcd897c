#include "sampler/punctual.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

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

void punctual_request(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    SchedulerAttributes attributes = current_attributes();
    if (attributes.policy != SCHED_OTHER)
        return; /* the user chose */
    attributes.slice_ns = 100 * NS_PER_US;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    /* Before Linux 6.12 the slice is ignored, and it takes a real-time priority, where allowed. */
    if (current_attributes().slice_ns != attributes.slice_ns)
        sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){1});
}
