#include "capture/perf/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static const uid_t UNUSED_USER = -2;
/* The default of perf_event_mlock_kb. What goes beyond it is charged to wcprof alone. */
static const rlim_t MOST_CHARGED_PER_CPU = 516 << 10;

/* For this thread alone, and its privileges stay. */
static bool set_real_user(uid_t user)
{
    return !syscall(SYS_setresuid, user, -1, -1);
}

bool perf_pages_are_harmless(void)
{
    uid_t user = getuid();
    if (set_real_user(UNUSED_USER))
        return set_real_user(user);
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur / 2 >= MOST_CHARGED_PER_CPU * get_nprocs();
}

void *perf_pages_map(int fd, size_t size, int protection)
{
    uid_t user = getuid();
    bool is_other = set_real_user(UNUSED_USER);
    void *start = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    if (is_other)
        set_real_user(user);
    return start == MAP_FAILED ? NULL : start;
}
