#include "capture/ptrace/watchdog.h"

#include "base/clock.h"
#include "procfs/proc.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum {
    LOOK_MS = 250,
    STUCK_LOOKS = 4,
    PATIENT_LOOKS = 12,
};

static bool is_waiting(void)
{
    ThreadStat stat;
    return proc_read_stat(getpid(), getpid(), &stat) && stat.state != STATE_RUNNING;
}

/* Each thread that is let go like this may have a call left unrepaired, and on a crowded machine
 * a lock is slow without being stuck. */
static bool has_waited_enough(const Watchdog *watchdog, int looks, bool is_alone)
{
    if (watchdog->transfers || (!watchdog->held && !is_alone))
        return false;
    return looks >= (watchdog->held > 1 && !is_alone ? PATIENT_LOOKS : STUCK_LOOKS);
}

static void *watch(void *data)
{
    const Watchdog *watchdog = data;
    bool is_alone = false;
    /* A tracer that is merely starved neither waits for anything else nor uses a CPU. */
    int64_t spun_ns = 0;
    for (int looks = 0; !has_waited_enough(watchdog, looks, is_alone) && spun_ns < NS_PER_S;) {
        unsigned steps = watchdog->steps;
        int64_t used_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        is_alone |= poll(&(struct pollfd){is_alone ? -1 : watchdog->bell, 0, 0}, 1, LOOK_MS) > 0;
        bool stands_still = watchdog->steps == steps && !watchdog->is_idle;
        bool waits = stands_still && is_waiting();
        used_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - used_ns;
        looks = waits ? looks + 1 : 0;
        spun_ns = stands_still && !waits ? spun_ns + used_ns : 0;
    }
    _exit(0);
}

void watchdog_start(Watchdog *watchdog, int bell)
{
    watchdog->bell = bell;
    pthread_create(&(pthread_t){0}, NULL, watch, watchdog);
}
