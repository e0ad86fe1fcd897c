#include "diagnose/gather/sleep_wait.h"

#include "base/clock.h"
#include "base/text.h"

#include <sys/syscall.h>

void request_sleep(Inquiry *inquiry, Peeks *peeks)
{
    uint64_t address = inquiry->call.args[syscall_info(inquiry->call.number)->limit_argument];
    inquiry->peeks[0] = inquiry_request(inquiry, peeks, address, sizeof(struct timespec));
}

/* What a time namespace adds to a clock, in whole seconds. */
static int64_t clock_offset_ns(pid_t pid, clockid_t clock)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/timens_offsets", pid);
    g_autofree char *text = NULL;
    const char *name = clock == CLOCK_MONOTONIC ? "monotonic" : "boottime";
    if ((clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME) ||
        !g_file_get_contents(path, &text, NULL, NULL) || !strstr(text, name))
        return 0;
    return g_ascii_strtoll(strstr(text, name) + strlen(name), NULL, 10) * NS_PER_S;
}

void examine_sleep(const Inquiry *inquiry, Wait *wait)
{
    const int64_t century_s = INT64_C(100) * 365 * 24 * 3600;
    const struct timespec *time = inquiry_peeked(inquiry, 0);
    if (!time || time->tv_sec < 0 || time->tv_sec > century_s || time->tv_nsec < 0 ||
        time->tv_nsec >= NS_PER_S)
        return;
    wait->sleep_ns = time->tv_sec * NS_PER_S + time->tv_nsec;
    bool absolute =
        inquiry->call.number == SYS_clock_nanosleep && inquiry->call.args[1] & TIMER_ABSTIME;
    if (absolute) {
        clockid_t clock = (clockid_t)inquiry->call.args[0];
        if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID) {
            wait->sleep_ns = 0;
            return;
        }
        int64_t now_ns = clock_read_ns(clock) + clock_offset_ns(inquiry->pid, clock) -
                         clock_offset_ns(getpid(), clock);
        wait->sleep_ns = MAX(wait->sleep_ns - now_ns, 0);
    }
    wait_set_object(wait, "for %s%s", absolute ? "another " : "",
                    text_duration(wait->sleep_ns).text);
}
