#include "capture/rest.h"

#include "base/clock.h"
#include "capture/idle.h"

enum {
    FEW_PROCESSES = 64 /* among so few, none rests */
};

/* These bound the work of a second, however many processes there are. */
static const int64_t BETWEEN_CHECKS_NS = 40 * NS_PER_US, BETWEEN_LOOKS_NS = 2 * NS_PER_MS;

/* The process's next turn, when all take turns with this gap. */
static int64_t next_turn_ns(const WatchedProcess *process, int64_t gap_ns)
{
    const Watch *watch = process->watch;
    int64_t round_ns = gap_ns * watch->processes->len;
    return watch->now_ns + round_ns - (watch->now_ns + process->pid * gap_ns) % round_ns;
}

bool rest_passes_over(WatchedProcess *process)
{
    Rest *rest = &process->rest;
    const Watch *watch = process->watch;
    if (watch->attaching || watch->now_ns >= rest->until_ns)
        return false;
    if (watch->now_ns < rest->next_check_ns)
        return true;
    rest->next_check_ns = next_turn_ns(process, BETWEEN_CHECKS_NS);
    int64_t before_ns = rest->cpu_ns;
    rest->cpu_ns = clock_read_ns(process->cpu_clock);
    return rest->cpu_ns == before_ns && before_ns > 0;
}

void rest_consider(WatchedProcess *process)
{
    const Watch *watch = process->watch;
    bool rests = watch->processes->len > FEW_PROCESSES && g_hash_table_size(process->threads);
    for (size_t i = 0; rests && i < process->active->len; i++) {
        const WatchedThread *thread = process->active->pdata[i];
        rests = !thread->ran && idle_is_blocked(thread);
    }
    process->rest.until_ns = rests ? next_turn_ns(process, BETWEEN_LOOKS_NS) : 0;
}
