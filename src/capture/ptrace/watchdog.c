#include "capture/ptrace/watchdog.h"

#include "base/clock.h"
#include "procfs/proc.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum {
    LOOK_US = 100000,
    STUCK_LOOKS = 5,
};

static bool is_waiting(void)
{
    ThreadStat stat;
    return proc_read_stat(getpid(), getpid(), &stat) && stat.state != STATE_RUNNING;
}

static void *watch(void *data)
{
    const Watchdog *watchdog = data;
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){watchdog->bell, 0, 0}, 1, -1));
    /* A tracer that is merely starved neither waits for anything else nor uses a CPU. */
    int64_t spun_ns = 0;
    for (int looks = 0; looks < STUCK_LOOKS && spun_ns < NS_PER_S;) {
        unsigned steps = watchdog->steps;
        int64_t used_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        g_usleep(LOOK_US);
        bool stands_still = watchdog->steps == steps && !watchdog->is_idle;
        bool waits = stands_still && is_waiting();
        used_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - used_ns;
        looks = waits && !watchdog->transfers ? looks + 1 : 0;
        spun_ns = stands_still && !waits ? spun_ns + used_ns : 0;
    }
    _exit(0);
}

void watchdog_start(Watchdog *watchdog, int bell)
{
    watchdog->bell = bell;
    pthread_create(&(pthread_t){0}, NULL, watch, watchdog);
}
