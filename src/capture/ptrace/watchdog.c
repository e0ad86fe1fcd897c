#include "capture/ptrace/watchdog.h"

#include "procfs/proc.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum {
    LOOK_US = 100000,
    STUCK_LOOKS = 5,
};

static bool is_waiting_at_work(const Watchdog *watchdog)
{
    ThreadStat stat;
    return !watchdog->is_idle && !watchdog->transfers &&
           proc_read_stat(getpid(), getpid(), &stat) && stat.state != STATE_RUNNING;
}

static void *watch(void *data)
{
    const Watchdog *watchdog = data;
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){watchdog->bell, 0, 0}, 1, -1));
    for (int looks = 0; looks < STUCK_LOOKS;) {
        unsigned steps = watchdog->steps;
        g_usleep(LOOK_US);
        looks = is_waiting_at_work(watchdog) && watchdog->steps == steps ? looks + 1 : 0;
    }
    _exit(0);
}

void watchdog_start(Watchdog *watchdog, int bell)
{
    watchdog->bell = bell;
    pthread_create(&(pthread_t){0}, NULL, watch, watchdog);
}
